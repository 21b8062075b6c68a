package redact

import (
	"strings"
	"testing"
)

func TestTextLosesCredentialsAndKeepsErrors(t *testing.T) {
	for _, secret := range []string{
		"Authorization: Bearer canary0123456789abcdef", "eyJhbGciOiJSUzI1NiJ9.canary.c2ln", `{"api_key": "canary"}`, `msg="{\"token\":\"canary\"}"`,
		"DB_PASSWORD='canary'", "redis://:canary@host", "AKIACANARY0123456789",
	} {
		if got := Text(secret); strings.Contains(strings.ToLower(got), "canary") {
			t.Errorf("%s became %s", secret, got)
		}
	}
	for _, plain := range []string{
		`failed to list *v1.Secret: secrets is forbidden`, `secret "db" not found`, "failed to retrieve credentials: AccessDenied", "https://10.0.0.1:443/apis",
	} {
		if got := Text(plain); got != plain {
			t.Errorf("%s became %s", plain, got)
		}
	}
}
