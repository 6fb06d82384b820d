#pragma once
#include <cstdlib>
#include <cstring>
#include <string>
namespace epiloom::patchmatch {
inline float tuned(const char* name, float value) {
  const char* e = std::getenv("TUNE");
  if (!e) return value;
  const std::string all = std::string(",") + e;
  const auto at = all.rfind(std::string(",") + name + "=");
  return at == std::string::npos ? value : std::atof(all.c_str() + at + std::strlen(name) + 2);
}
#define T(name, value) float name = tuned(#name, value)
struct Tuning {
  T(sig0, 1.45); T(sig1, 0.523); T(sigmax, 18.9); T(chroma, 1.1); T(noise, 0.237); T(noise_decay, 0.598); T(spatial, 0.00817);
  T(contrast, 0.233); T(cap, 0.652);
  T(geo, 0.07); T(geo_px, 1.78); T(smooth, 0.118); T(tol0, 0.606); T(tol1, 0.0676); T(veps, 0.0837); T(vsig, 1.4);
  T(w0, 0.25); T(w1, 0.42); T(w2, 0.17); T(w3, 0.16);
  T(angle, 0.073); T(angle_cost, 0.235); T(stretch, 0.05);
  T(delta, 0.535); T(stiff, 1.13); T(resid, 0.05); T(decay, 0.8); T(tmin, 0.0339); T(bound, 0.05); T(exit, 1);
  T(settled, 0.15); T(slope_reg, 0.5); T(free, 0.144); T(fpx, 2); T(fmin, 2); T(ftrust, 0.0);
  T(detrend, 0.92); T(po_sig, 30); T(po_spatial, 0.05); T(po_noise, 0.5); T(po_gap, 3); T(po_pow, 3); T(po_eps, 0.03); T(po_gain, 1); T(po_damp, 3); T(po_max, 0.6); T(po_prec, 0.2); T(po_long, 0.1); T(luma, 0); T(luma_tol, 0.15); T(sm_reach, 3); T(sm_min, 3); T(sm_max, 20); T(sm_tol0, 0.5); T(sm_tol1, 0.03); T(sm_col, 20); T(sm_p0, 0.3); T(snap, 1); T(snap_px, 3); T(sigrel, 0); T(weak, 0);
  T(a, 0.479); T(b, 0.5); T(c, 0); T(d, 0); T(e, 0); T(f, 0);
};
#undef T
}
