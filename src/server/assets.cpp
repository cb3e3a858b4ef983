#include "server/assets.h"

#include <fmt/core.h>

#include "dashboard_script.h"
#include "dashboard_shell.h"
#include "dashboard_style.h"
#include "data/secret_box.h"
#include "open_api.h"

namespace syncline::server {

std::string_view open_api() { return kOpenApi; }

HttpAnswer dashboard_page() {
  const std::string nonce = random_hex(16);
  return {200,
          "text/html; charset=utf-8",
          fmt::format(fmt::runtime(kShell), fmt::arg("nonce", nonce), fmt::arg("style", kStyle),
                      fmt::arg("script", kScript)),
          {{"Content-Security-Policy",
            fmt::format("default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; img-src data:; "
                        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
                        "require-trusted-types-for 'script'",
                        nonce)}}};
}

}  // namespace syncline::server
