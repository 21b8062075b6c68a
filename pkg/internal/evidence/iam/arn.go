package iam

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// ARN is an Amazon Resource Name.
type ARN struct{ Partition, Service, Region, Account, Resource string }

// ParseARN only splits. It returns the zero ARN for anything else.
func ParseARN(s string) ARN {
	parts := strings.SplitN(s, ":", 6)
	if len(parts) < 6 || parts[0] != "arn" {
		return ARN{}
	}
	return ARN{parts[1], parts[2], parts[3], parts[4], parts[5]}
}

func (a ARN) String() string {
	return strings.Join([]string{"arn", a.Partition, a.Service, a.Region, a.Account, a.Resource}, ":")
}

// Name is the last segment, without a role's path.
func (a ARN) Name() string { return path.Base(a.Resource) }

// Provider is the OIDC provider that stands for the issuer in this role's account.
func (a ARN) Provider(issuer string) ARN {
	return ARN{Partition: a.Partition, Service: "iam", Account: a.Account, Resource: "oidc-provider/" + IssuerID(issuer)}
}

// IssuerID is an issuer as IAM writes it in ARNs and condition keys.
func IssuerID(issuer string) string { return strings.TrimPrefix(issuer, "https://") }

const (
	digits    = "0123456789"
	nameRunes = digits + "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ+=,.@_-"
)

func isMadeOf(s, runes string) bool { return s != "" && strings.Trim(s, runes) == "" }

// IsRoleName reports whether this is a role's name, with or without its path.
func IsRoleName(s string) bool { return isMadeOf(s, nameRunes+"/") && !strings.HasSuffix(s, "/") }

// ParseRole takes only the ARN of a role, and otherwise says what is wrong with it.
func ParseRole(s string) (ARN, error) {
	a := ParseARN(s)
	kind, _, hasName := strings.Cut(a.Resource, "/")
	switch {
	case s == "":
		return a, errors.New("it is empty")
	case strings.ContainsAny(s, " \t\r\n\u00a0\"'"):
		return a, errors.New("it has white space or quotes in it")
	case a == ARN{}:
		return a, errors.New("it does not have the form arn:aws:iam::ACCOUNT:role/NAME")
	case !slices.Contains([]string{"aws", "aws-cn", "aws-us-gov", "aws-eusc"}, a.Partition) && !strings.HasPrefix(a.Partition, "aws-iso"):
		return a, fmt.Errorf("%q is no partition of AWS", a.Partition)
	case a.Service != "iam" || kind != "role" || !hasName:
		return a, fmt.Errorf("it names a resource of the type %s:%s, not iam:role", a.Service, kind)
	case a.Region != "":
		return a, errors.New("it has a region, which no role has")
	case len(a.Account) != 12 || !isMadeOf(a.Account, digits):
		return a, fmt.Errorf("its account %q is not 12 digits", a.Account)
	case strings.HasSuffix(a.Resource, "/") || !isMadeOf(a.Name(), nameRunes) || len(a.Name()) > 64:
		return a, errors.New("it does not end in a name that a role can have")
	}
	return a, nil
}

// MendRole undoes slips that leave no doubt about the role: quotes, white space, a region, a colon too few.
func MendRole(s string) (ARN, bool) {
	parts := strings.FieldsFunc(strings.Trim(s, " \t\r\n\u00a0\"'"), func(r rune) bool { return r == ':' })
	if len(parts) != 5 && len(parts) != 6 {
		return ARN{}, false
	}
	mended, err := ParseRole(strings.Join(slices.Concat(parts[:3], []string{""}, parts[len(parts)-2:]), ":"))
	return mended, err == nil && (len(parts) == 5 || strings.Count(parts[3], "-") >= 2)
}
