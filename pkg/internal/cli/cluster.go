package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/kube"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
)

// clusterFlags are kubectl's flags for choosing a cluster.
type clusterFlags struct {
	*genericclioptions.ConfigFlags
	set *pflag.FlagSet
}

func addClusterFlags(to *pflag.FlagSet) *clusterFlags {
	flags := &clusterFlags{genericclioptions.NewConfigFlags(true), pflag.NewFlagSet("cluster", pflag.ContinueOnError)}
	flags.AddFlags(flags.set)
	flags.set.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains([]string{"namespace", "context", "kubeconfig"}, flag.Name)
	})
	to.AddFlagSet(flags.set)
	return flags
}

// session is an open connection, with the kubeconfig's names for it.
type session struct {
	connection               *kube.Connection
	context, user, namespace string
	// time is that of a capture.
	time time.Time
}

func (s *session) now() time.Time {
	if !s.time.IsZero() {
		return s.time
	} else if s.connection == nil {
		return time.Now()
	}
	return s.connection.Now()
}

var errNoKubeconfig = errors.New("no kubeconfig found: set KUBECONFIG, or use --kubeconfig")

func (f *clusterFlags) connect() (*session, error) {
	loader := f.ToRawKubeConfigLoader()
	raw, err := loader.RawConfig()
	if err != nil {
		return nil, fmt.Errorf("cannot read the kubeconfig: %w", err)
	}
	config, err := f.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	s := &session{context: cmp.Or(*f.Context, raw.CurrentContext)}
	chosen := raw.Contexts[s.context]
	// With nothing to go on, client-go would try localhost:8080.
	if config.Host == clientcmd.ClusterDefaults.Server && *f.APIServer == "" && *f.ClusterName == "" && (chosen == nil || raw.Clusters[chosen.Cluster] == nil) {
		if len(raw.Contexts) > 0 {
			return nil, errors.New("the kubeconfig names no current cluster: choose one with --context")
		}
		return nil, errNoKubeconfig
	}
	if chosen != nil {
		s.user = chosen.AuthInfo
	}
	s.user = cmp.Or(*f.Impersonate, *f.AuthInfoName, s.user)
	if s.namespace, _, err = loader.Namespace(); err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	if s.connection, err = kube.Connect(config); err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	return s, nil
}

// commands repeats the flags that chose the cluster and the user, except those that are secrets.
func (f *clusterFlags) commands() shell.Commands {
	return shell.Commands{Connection: changedFlags(f.set, func(flag *pflag.Flag) bool {
		address, err := url.Parse(flag.Value.String())
		hasPassword := err == nil && address.User != nil
		return !hasPassword && !slices.Contains([]string{"token", "password", "namespace"}, flag.Name)
	})}
}

func changedFlags(set *pflag.FlagSet, isWanted func(*pflag.Flag) bool) []string {
	var args []string
	set.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed || !isWanted(flag) {
			return
		}
		name, values := "--"+flag.Name, []string{flag.Value.String()}
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand
		}
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			values = list.GetSlice()
		}
		for _, value := range values {
			switch {
			case flag.NoOptDefVal == "":
				args = append(args, name, value)
			case value == flag.NoOptDefVal:
				args = append(args, name)
			default:
				args = append(args, "--"+flag.Name+"="+value)
			}
		}
	})
	return args
}
