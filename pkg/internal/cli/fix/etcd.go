package fix

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/provider"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/etcd"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/etcd/direct"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/etcd/podexec"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/kube"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/journal"
)

// etcdFlags reach etcd directly, instead of through its pods.
type etcdFlags struct {
	direct.Options
	flags *pflag.FlagSet
}

func newEtcdFlags() *etcdFlags {
	f := &etcdFlags{flags: provider.NewFlags()}
	f.flags.StringSliceVar(&f.Endpoints, "etcd-endpoints", nil, "Ask etcd at these `URLs`, instead of through its pods")
	f.flags.StringVar(&f.CACert, "etcd-cacert", "", "The `file` of etcd's certificate authority")
	f.flags.StringVar(&f.Cert, "etcd-cert", "", "The `file` of a client certificate for etcd")
	f.flags.StringVar(&f.Key, "etcd-key", "", "The `file` of that certificate's key")
	return f
}

// Flags implements provider.Provider.
func (f *etcdFlags) Flags() *pflag.FlagSet { return f.flags }

// Provide implements provider.Provider. The client comes with the cluster, as it may go through its pods.
func (f *etcdFlags) Provide(_ context.Context, order *provider.Order) error {
	if planned := order.Planned; planned != nil && len(planned.EtcdEndpoints) > 0 && len(f.Endpoints) == 0 {
		return fmt.Errorf("the plan was made with --etcd-endpoints %s: give the --etcd flags again", strings.Join(planned.EtcdEndpoints, ","))
	}
	return nil
}

func (f *etcdFlags) client(connection *kube.Connection) (_ etcd.Client, err error) {
	if len(f.Endpoints) == 0 {
		if f.CACert+f.Cert+f.Key != "" {
			return nil, errors.New("--etcd-cacert, --etcd-cert and --etcd-key need --etcd-endpoints")
		}
		return podexec.Client{Connection: connection}, nil
	}
	if f.SnapshotFolder, err = journal.Folder(); err != nil {
		return nil, err
	}
	return direct.New(f.Options)
}
