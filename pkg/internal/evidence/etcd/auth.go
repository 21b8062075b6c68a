package etcd

import (
	"fmt"
	"regexp"
)

var authRefusal = regexp.MustCompile(`(?:etcdserver|auth): (?:permission denied|user name is empty|user name not found|user not found|invalid auth token)`)

// IsAuthRefusal reports whether etcd's own authentication wrote the message. Only a live member does.
func IsAuthRefusal(message string) bool { return authRefusal.MatchString(message) }

// withAuthAdvice says how to get past etcd's own authentication.
func withAuthAdvice(err error) error {
	if err == nil || !IsAuthRefusal(err.Error()) {
		return err
	}
	return fmt.Errorf("%w. etcd's own authentication is on: give the --etcd flags, with a certificate whose common name is a user with the role root", err)
}
