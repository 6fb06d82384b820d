#include "schur_model.hpp"

namespace epiloom::bundle {

template std::unique_ptr<LinearModel> make_schur_model<RadialJacobians>(const Stream&,
                                                                        const SolverTask&,
                                                                        const LinearOptions&);

}  // namespace epiloom::bundle
