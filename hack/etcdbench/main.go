// Command etcdbench measures the diagnosis of dead etcd members against `etcdctl endpoint status --cluster`.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
)

type bench struct {
	plugins string
	rounds  int
}

func main() {
	var b bench
	flag.StringVar(&b.plugins, "plugins", "bin", "the folder with the built plugins")
	flag.IntVar(&b.rounds, "rounds", 3, "how often each command runs")
	inPods := flag.Bool("kubeadm", false, "measure through pods/exec, on the kubeadm lab")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	measure := b.plain
	if *inPods {
		measure = b.kubeadm
	}
	var err error
	if b.plugins, err = filepath.Abs(b.plugins); err == nil {
		fmt.Printf("%-8s %9s %9s %7s\n", "DEAD", "ETCDCTL", "PLUGIN", "RATIO")
		err = measure(ctx)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "etcdbench:", err)
		os.Exit(1)
	}
}

var status = []string{"endpoint", "status", "--cluster"}

// plain freezes members, as a killed one would refuse connections at once.
func (b bench) plain(ctx context.Context) (err error) {
	const size = 7
	cluster, err := lab.NewEtcd(ctx, lab.Current, size)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	first := cluster.Members[0]
	err = cluster.Start(ctx)
	for dead := 1; dead <= size/2 && err == nil; dead++ {
		if err = cluster.Members[dead].Freeze(ctx); err != nil {
			return err
		}
		err = b.compare(dead, size, func() *exec.Cmd {
			return exec.CommandContext(ctx, filepath.Join(cluster.Bin, "etcdctl"), append(cluster.Flags("--", first), status...)...)
		}, func(args ...string) *exec.Cmd {
			command := exec.CommandContext(ctx, filepath.Join(cluster.Bin, "kubectl"), append(args, cluster.Flags("--etcd-", first)...)...)
			command.Env = []string{"PATH=" + b.plugins, "HOME=" + cluster.Certificates}
			return command
		})
	}
	return err
}

func (b bench) kubeadm(ctx context.Context) (err error) {
	cluster, err := lab.StartKubeadm(ctx, lab.Current)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	cluster.Plugins = b.plugins
	for host := 2; host <= 3; host++ {
		if _, err := cluster.Join(ctx, host, lab.AsControlPlane); err != nil {
			return err
		}
	}
	if err := lab.Until(ctx, func() error {
		_, err := cluster.Kubectl(ctx, "", "get", "pod", "etcd-host3", "-n", "kube-system")
		return err
	}); err != nil {
		return err
	}
	if err := cluster.PowerOff(ctx, 3); err != nil {
		return err
	}
	inPod := strings.Fields(strings.ReplaceAll("exec -n kube-system etcd-host1 -- etcdctl --cacert PKI/ca.crt --cert PKI/server.crt --key PKI/server.key", "PKI", "/etc/kubernetes/pki/etcd"))
	kubectl := func(args ...string) *exec.Cmd { return cluster.Command(ctx, "kubectl", args...) }
	return b.compare(1, 3, func() *exec.Cmd { return kubectl(append(inPod, status...)...) }, kubectl)
}

// compare lets the two commands take turns, so that a busy moment hits both alike.
func (b bench) compare(dead, size int, etcdctl func() *exec.Cmd, kubectl func(...string) *exec.Cmd) error {
	var theirs, ours []float64
	for range b.rounds {
		their, err := timed(etcdctl(), "Failed to get the status of endpoint", dead)
		if err != nil {
			return err
		}
		our, err := timed(kubectl("fix", "etcd-member", "-o", "json"), fmt.Sprintf(`"code": %q`, v1.CodeEtcdMemberDead), dead)
		if err != nil {
			return err
		}
		theirs, ours = append(theirs, their), append(ours, our)
	}
	fmt.Printf("%-8s %8.2fs %8.2fs %6.2fx\n", fmt.Sprint(dead, " of ", size), median(theirs), median(ours), median(ours)/median(theirs))
	return nil
}

// timed fails unless the command has found every dead member.
func timed(command *exec.Cmd, sign string, dead int) (seconds float64, err error) {
	started := time.Now()
	output, err := command.CombinedOutput()
	if strings.Count(string(output), sign) != dead {
		return 0, fmt.Errorf("%s did not find %d dead members (%w):\n%s", command, dead, err, output)
	}
	return time.Since(started).Seconds(), nil
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
