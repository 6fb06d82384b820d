#include "schur_model.hpp"

namespace epiloom::bundle {

template std::unique_ptr<LinearModel> make_schur_model<StoredJacobians<16>>(const Stream&,
                                                                            const SolverTask&,
                                                                            const LinearOptions&);
template std::unique_ptr<LinearModel> make_schur_model<StoredJacobians<25>>(const Stream&,
                                                                            const SolverTask&,
                                                                            const LinearOptions&);

}  // namespace epiloom::bundle
