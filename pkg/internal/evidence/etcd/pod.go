package etcd

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/cmdline"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

// Pod is a static etcd pod, as its flags describe it.
type Pod struct {
	Ref             v1.ObjectRef
	Node, Container string
	IsMirror        bool
	// URLs are those that it advertises, to peers and to clients.
	URLs []string
	// Local is the address to use from inside it.
	Local                      string
	CACert, Cert, Key, DataDir string
	// Variables are the names in its environment. etcdctl refuses a flag that repeats one.
	Variables []string
}

// Pods lists the cluster's etcd pods, whatever their state: that of a dead node may still read Running.
func Pods(ctx context.Context, from source.Source) ([]*Pod, error) {
	all, err := source.All[corev1.Pod](ctx, from, source.Query{Type: source.Pods, Namespace: metav1.NamespaceSystem, Labels: "component=etcd"})
	return lists.Map(all, describe), err
}

func describe(pod *corev1.Pod) *Pod {
	container := pod.Spec.Containers[max(0, slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == "etcd" }))]
	found := &Pod{Ref: source.Pods.Ref(pod), Node: pod.Spec.NodeName, Container: container.Name, IsMirror: source.IsMirror(pod)}
	flags := map[string]string{}
	for _, variable := range container.Env {
		found.Variables = append(found.Variables, variable.Name)
		if name, isFlag := strings.CutPrefix(variable.Name, "ETCD_"); isFlag {
			flags[strings.ReplaceAll(strings.ToLower(name), "_", "-")] = variable.Value
		}
	}
	for _, flag := range cmdline.Flags(cmdline.Words(container)) {
		flags[strings.TrimLeft(flag.Name, "-")] = flag.Value // etcd takes one dash or two
	}
	urls := func(name string) []string {
		return strings.FieldsFunc(flags[name], func(r rune) bool { return r == ',' })
	}
	found.URLs = slices.Concat(urls("initial-advertise-peer-urls"), urls("advertise-client-urls"))
	found.Local = cmp.Or(slices.Concat(lists.Filter(urls("listen-client-urls"), isLoopback), urls("advertise-client-urls"))...)
	// The server's own certificate is also good as a client's.
	found.CACert, found.Cert, found.Key, found.DataDir = flags["trusted-ca-file"], flags["cert-file"], flags["key-file"], flags["data-dir"]
	return found
}

func host(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}

func isLoopback(address string) bool {
	return host(address) == "localhost" || net.ParseIP(host(address)).IsLoopback()
}

// Runs reports whether the pod is, or was, this member's.
func (p *Pod) Runs(member Listed) bool {
	return slices.ContainsFunc(slices.Concat(member.PeerURLs, member.ClientURLs), func(address string) bool { return slices.Contains(p.URLs, address) })
}

// Routes are the ways into etcd: the reader's endpoints, or else these pods.
func Routes(reader Reader, pods []*Pod) []Route {
	if endpoints := reader.Endpoints(); len(endpoints) > 0 {
		return lists.Map(endpoints, func(endpoint string) Route { return Route{Endpoint: endpoint} })
	}
	usable := lists.Filter(pods, func(pod *Pod) bool { return pod.Local != "" })
	return lists.Map(usable, func(pod *Pod) Route { return Route{pod, pod.Local} })
}
