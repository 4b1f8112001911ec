// The daemon's token and certificate.
#pragma once

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"

namespace frg {

struct Credentials {
  std::string token;
  std::string certificate, private_key;  // PEM
  std::string server_name;               // a name that the certificate is valid for
};

// The lab's own certificate and key, or two empty paths.
struct CertificateFiles {
  std::filesystem::path certificate, private_key;
};

// Reads them from `home`, and makes what is not there yet. They outlive the daemon, so copies of
// the connection file stay valid.
absl::StatusOr<Credentials> LoadCredentials(const std::filesystem::path& home,
                                            const CertificateFiles& own);

}  // namespace frg
