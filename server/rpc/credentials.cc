#include "server/rpc/credentials.h"

#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <array>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "common/atomic_file.h"
#include "common/status.h"

namespace frg {
namespace {

template <typename T>
auto Own(T* object, void (*free)(T*)) {
  return std::unique_ptr<T, void (*)(T*)>(object, free);
}

auto Reader(const std::string& text) {
  return Own(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_vfree);
}

std::string Text(BIO* memory) {
  char* data = nullptr;
  const size_t size = BIO_get_mem_data(memory, &data);
  return {data, size};
}

absl::StatusOr<std::string> NewToken() {
  std::array<unsigned char, 32> bytes{};
  if (RAND_bytes(bytes.data(), bytes.size()) != 1) return absl::InternalError("no random numbers");
  return absl::WebSafeBase64Escape(std::string(bytes.begin(), bytes.end()));
}

// A key and a self-signed certificate, in one text. Clients trust this very certificate, so an
// expiry would protect nothing.
absl::StatusOr<std::string> NewIdentity() {
  const auto key = Own(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const auto certificate = Own(X509_new(), X509_free);
  const auto names = Own(X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name,
                                             "DNS:frgd,DNS:localhost,IP:127.0.0.1,IP:::1"),
                         X509_EXTENSION_free);
  const auto pem = Own(BIO_new(BIO_s_mem()), BIO_vfree);
  X509* x = certificate.get();
  const auto* subject = reinterpret_cast<const unsigned char*>("frgd");
  const bool made =
      key && names && X509_set_version(x, X509_VERSION_3) != 0 &&
      ASN1_INTEGER_set(X509_get_serialNumber(x), 1) != 0 &&
      ASN1_TIME_set_string_X509(X509_getm_notBefore(x), "20000101000000Z") != 0 &&
      ASN1_TIME_set_string_X509(X509_getm_notAfter(x), "99991231235959Z") != 0 &&
      X509_NAME_add_entry_by_txt(X509_get_subject_name(x), "CN", MBSTRING_ASC, subject, -1, -1,
                                 0) != 0 &&
      X509_set_issuer_name(x, X509_get_subject_name(x)) != 0 &&
      X509_set_pubkey(x, key.get()) != 0 && X509_add_ext(x, names.get(), -1) != 0 &&
      X509_sign(x, key.get(), EVP_sha256()) != 0 &&
      PEM_write_bio_PrivateKey(pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) != 0 &&
      PEM_write_bio_X509(pem.get(), x) != 0;
  if (!made) return absl::InternalError("cannot make a TLS certificate");
  return Text(pem.get());
}

absl::StatusOr<std::string> ReadOrCreate(const std::filesystem::path& path,
                                         absl::StatusOr<std::string> (*create)()) {
  if (!std::filesystem::exists(path)) {
    FRG_ASSIGN_OR_RETURN(const std::string content, create());
    FRG_RETURN_IF_ERROR(WriteWholeFile(path, content));
  }
  return ReadWholeFile(path);
}

// The first DNS name or else the common name, with a wildcard filled in.
std::string ServerName(X509* certificate) {
  const auto names = Own(static_cast<GENERAL_NAMES*>(
                             X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)),
                         GENERAL_NAMES_free);
  std::array<char, 256> common{};
  X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), NID_commonName, common.data(),
                            common.size());
  std::string name = common.data();
  for (int i = sk_GENERAL_NAME_num(names.get()) - 1; i >= 0; --i) {
    const GENERAL_NAME* entry = sk_GENERAL_NAME_value(names.get(), i);
    if (entry->type != GEN_DNS) continue;
    name = reinterpret_cast<const char*>(ASN1_STRING_get0_data(entry->d.dNSName));
  }
  return absl::StrReplaceAll(name, {{"*", "frgd"}});
}

// Takes only certificates from the one text, which goes to clients and may well hold the key too.
absl::Status SetIdentity(const CertificateFiles& files, Credentials& credentials) {
  FRG_ASSIGN_OR_RETURN(const std::string certificates, ReadWholeFile(files.certificate));
  FRG_ASSIGN_OR_RETURN(credentials.private_key, ReadWholeFile(files.private_key));
  char no_password[] = "";
  const auto key = Own(
      PEM_read_bio_PrivateKey(Reader(credentials.private_key).get(), nullptr, nullptr, no_password),
      EVP_PKEY_free);
  if (!key) return Invalid(files.private_key.string(), " holds no PEM key without a password");

  const auto in = Reader(certificates);
  const auto out = Own(BIO_new(BIO_s_mem()), BIO_vfree);
  while (const auto next = Own(PEM_read_bio_X509(in.get(), nullptr, nullptr, nullptr), X509_free)) {
    if (BIO_pending(out.get()) == 0) {
      if (X509_check_private_key(next.get(), key.get()) != 1) {
        return Invalid("the key in ", files.private_key.string(),
                       " does not belong to the first certificate in ", files.certificate.string());
      }
      credentials.server_name = ServerName(next.get());
    }
    PEM_write_bio_X509(out.get(), next.get());
  }
  credentials.certificate = Text(out.get());
  if (credentials.certificate.empty()) {
    return Invalid(files.certificate.string(), " holds no PEM certificate");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Credentials> LoadCredentials(const std::filesystem::path& home,
                                            const CertificateFiles& own) {
  Credentials credentials;
  FRG_ASSIGN_OR_RETURN(credentials.token, ReadOrCreate(home / "token", NewToken));
  absl::StripAsciiWhitespace(&credentials.token);
  if (credentials.token.size() < 32) {
    return Invalid((home / "token").string(), " is too short; remove it to get a new token");
  }
  const std::filesystem::path identity = home / "identity.pem";
  if (own.certificate.empty()) FRG_RETURN_IF_ERROR(ReadOrCreate(identity, NewIdentity).status());
  FRG_RETURN_IF_ERROR(SetIdentity(
      own.certificate.empty() ? CertificateFiles{identity, identity} : own, credentials));
  return credentials;
}

}  // namespace frg
