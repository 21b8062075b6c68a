package redact

import "testing"

func TestEachFormOfCredentialIsOmitted(t *testing.T) {
	for text, want := range map[string]string{
		"jwt_eyJhbGciOiJSUzI1NiJ9.a.b c":     "jwt_(omitted) c",
		"redis://:canary@host":               "redis://:(omitted)@host",
		"pwd=canary; db":                     "pwd=(omitted); db",
		"password: canary":                   "password: (omitted)",
		`{"token": 123456}`:                  `{"token": (omitted)`,
		"Basic YTpi":                         "Basic (omitted)",
		"bearer canarycanarycanary":          "bearer (omitted)",
		"key AKIACANARY0123456789 is denied": "key (omitted) is denied",
		"clientSecret=a&privateKey=b":        "clientSecret=(omitted)&privateKey=(omitted)",
		"token=Bearer canary1":               "token=(omitted) (omitted)",
		"basic auth failed":                  "basic auth failed",
	} {
		if got := Text(text); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
		// A capture's excerpt of a log is read again.
		if again := Text(want); again != want {
			t.Errorf("%s became %s", want, again)
		}
	}
}
