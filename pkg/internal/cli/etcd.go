package cli

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/etcd"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/etcd/direct"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/etcd/podexec"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/kube"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/journal"
)

// etcdFlags reach etcd directly, instead of through its pods.
type etcdFlags struct{ direct.Options }

func (f *etcdFlags) add(set *pflag.FlagSet) {
	set.StringSliceVar(&f.Endpoints, "etcd-endpoints", nil, "Ask etcd at these `URLs`, instead of through its pods")
	set.StringVar(&f.CACert, "etcd-cacert", "", "The `file` of etcd's certificate authority")
	set.StringVar(&f.Cert, "etcd-cert", "", "The `file` of a client certificate for etcd")
	set.StringVar(&f.Key, "etcd-key", "", "The `file` of that certificate's key")
}

func isEtcdFlag(flag *pflag.Flag) bool { return strings.HasPrefix(flag.Name, "etcd-") }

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
