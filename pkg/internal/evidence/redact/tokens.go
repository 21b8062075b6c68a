package redact

import "strings"

// tokenPrefixes open the tokens of well-known issuers. Text in a DNS name is never taken for one.
var tokenPrefixes = []string{
	"eyJ", "ZXlK", // a JWT or other JSON in base64, and that in base64 again
	"LS0tLS1CRUdJTiBQUklW", "LS0tLS1CRUdJTiBSU0EgUFJJ", "LS0tLS1CRUdJTiBFQyBQUklW", "LS0tLS1CRUdJTiBPUEVOU1NI", // a private key, as a Secret holds it
	"k8s-aws-v1.", "sha256~", "K10", // EKS, OpenShift, k3s
	"ABSK", "IQoJb3JpZ2lu", "FwoGZXIvYXdz", "AIza", "ya29.", "GOCSPX-", "LTAI", "dop_v1_", "doo_v1_", "dor_v1_", "HRKU-", // clouds
	"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "gldt-", "glrt-", "glptt-", "glcbt-", // forges
	"glagent-", "gloas-", "glft-", "glffct-", "glimt-", "glsoat-", "GR1348941", "ATATT",
	"dckr_pat_", "npm_", "pypi-AgE", "rubygems_", "AKCp", "cmVmdGtu", "hf_", // registries
	"hvs.", "hvb.", "hvr.", "AGE-SECRET-KEY-", "ops_eyJ", "dp.pt.", "dp.st.", "pul-", "tskey-", // stores of secrets
	"glsa_", "glc_", "dt0c01.", "sntrys_", "sntryu_", "NRAK-", "PMAK-", // monitoring
	"xoxb-", "xoxp-", "xoxa-", "xoxe-", "xoxr-", "xoxs-", "xapp-", "SG.", "xkeysib-", "lin_api_", "ntn_", // messages
	"sk-", "sk_live_", "sk_test_", "rk_live_", "rk_test_", "sk_prod_", "whsec_", // payments
	"shpat_", "shpss_", "shpca_", "shppa_", "fo1_", "fm2_", "pnu_", "sgp_", "sq0atp-", "pscale_", "pplx-", // other services
}

const (
	// shortestToken is the length of an AWS key's ID, and shortestSecret the least that follows a prefix.
	shortestToken  = 20
	shortestSecret = 16
)

func isTokenByte(c byte) bool { return isNameByte(c) || c == '~' }

func isBase64Byte(c byte) bool { return isTokenByte(c) || c == '+' || c == '/' || c == '=' }

// issuedTokens finds the tokens that tell by their first characters what they are.
func issuedTokens(text string) (spans []span) {
	for start := 0; start < len(text); start++ {
		end := skip(text, start, isTokenByte)
		word := text[start:end]
		if len(word) >= shortestToken && (has(word, isUpper) || strings.Contains(word, "_")) {
			if offset, isPlain := tokenIn(word); offset >= 0 {
				if !isPlain {
					end = skip(text, end, isBase64Byte)
				}
				spans = append(spans, span{start + offset, start + len(strings.TrimRight(text[start:end], "."))})
			}
		}
		start = end
	}
	return spans
}

// tokenIn returns where a token starts in the word, or -1. A plain one has none of base64's further characters.
func tokenIn(word string) (offset int, isPlain bool) {
	for offset = 0; len(word)-offset >= shortestToken; offset = skip(word, offset, isAlphanumeric) + 1 {
		rest := word[offset:]
		if isAWSKeyID(rest[:skip(rest, 0, isAlphanumeric)]) {
			return offset, true
		}
		for _, prefix := range tokenPrefixes {
			if secret, hasPrefix := strings.CutPrefix(rest, prefix); hasPrefix && isSecretPart(prefix, secret) {
				return offset, false
			}
		}
	}
	return -1, false
}

func isAWSKeyID(word string) bool {
	return len(word) == shortestToken && !has(word, isLower) && (strings.HasPrefix(word, "AKIA") || strings.HasPrefix(word, "ASIA"))
}

// isSecretPart tells a token from a name that opens alike, such as npm_config_cache_folder.
func isSecretPart(prefix, secret string) bool {
	const enough, longPrefix = 64, 12
	secret = secret[:min(len(secret), enough)]
	isMixed := has(secret, isUpper) && has(secret, isLower)
	return len(prefix) >= longPrefix || (len(secret) >= shortestSecret && (isMixed || looksRandom(secret)))
}
