package facts

// Key names an object. Its kind is in lower case, as in a table of events.
type Key struct{ Kind, Namespace, Name string }

func (k Key) String() string { return k.Kind + "/" + k.Name }

// NodeKey names a node.
func NodeKey(name string) Key { return Key{KindNode, "", name} }

// NamespaceKey names a namespace.
func NamespaceKey(name string) Key { return Key{KindNamespace, "", name} }

// The kinds of object that the analysis knows by name.
const (
	KindPod                   = "pod"
	KindNode                  = "node"
	KindNamespace             = "namespace"
	KindInstance              = "instance"
	KindNodeGroup             = "nodegroup"
	KindReplicaSet            = "replicaset"
	KindReplicationController = "replicationcontroller"
	KindDeployment            = "deployment"
	KindStatefulSet           = "statefulset"
	KindDaemonSet             = "daemonset"
	KindJob                   = "job"
	KindCronJob               = "cronjob"
	KindScaledJob             = "scaledjob"
	KindHPA                   = "horizontalpodautoscaler"
	KindControllerRevision    = "controllerrevision"
)

// Reference is an owner, as exactly as the evidence names it.
type Reference struct {
	Key
	UID string
	// APIVersion is known only from an owner reference or an event.
	APIVersion string
}

// KeyOf leaves out the namespace for a node, an instance or a group of them.
func KeyOf(kind, namespace, name string) Key {
	if kind == KindNode || kind == KindInstance || kind == KindNodeGroup {
		namespace = ""
	}
	return Key{kind, namespace, name}
}
