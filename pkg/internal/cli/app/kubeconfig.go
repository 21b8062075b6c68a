package app

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// withoutEntries cuts client-go's error for a repeated name, which goes on to print every entry, with its token.
func withoutEntries(err error) error {
	if message, _, hasEntries := strings.Cut(err.Error(), " in list: "); hasEntries {
		return errors.New(message)
	}
	return err
}

func addressesIn(config clientcmdapi.Config, more ...string) []string {
	for _, cluster := range config.Clusters {
		more = append(more, cluster.Server, cluster.ProxyURL)
	}
	return more
}

// withoutPasswords replaces an error that quotes one of the addresses. No pattern can find
// the password in a URL that does not parse, and the parser's reason quotes parts of it again.
func withoutPasswords(err error, addresses []string) error {
	if err == nil {
		return nil
	}
	for _, address := range addresses {
		isQuoted := strings.Contains(err.Error(), address) || strings.Contains(err.Error(), strconv.Quote(address))
		if isQuoted && strings.Contains(address, "@") {
			return fmt.Errorf("cannot use the kubeconfig: the server or proxy-url %s is not valid: check its scheme, and percent-encode its user and password", withoutUser(address))
		}
	}
	return err
}

// withoutUser also takes an address that does not parse.
func withoutUser(address string) string {
	if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
		parsed.User = nil
		return parsed.String()
	}
	at := strings.LastIndex(address, "@")
	if at < 0 {
		return address
	}
	if scheme, _, hasScheme := strings.Cut(address[:at], "://"); hasScheme {
		return scheme + "://" + address[at+1:]
	}
	return address[at+1:]
}
