# What kubelets and controllers log when a machine cannot join. A cause comes
# before its effects, and the first row that has matched decides.
#
#   pattern  a regular expression; its group "node", if it has one, is the Node's name
#   cause    completes "cannot register, because"
#   steps    what to do on the machine
#   example  a model-written line that the tests match against the row
#   source   where the wording comes from, in kubernetes/kubernetes

- pattern: 'node "[^"]+" is not allowed to modify node "(?P<node>[^"]+)"|nodes "(?P<node>[^"]+)" is forbidden: node "?[^" ]+"? cannot (?:read|modify)'
  cause: its certificate is for another name than its host now has
  steps: [Give the host its old name back or set the kubelet's --hostname-override to it. To keep the new name run `kubeadm reset` and join again.]
  example: 'Unable to register node "n1" with API server: nodes "n1" is forbidden: node "n0" is not allowed to modify node "n1"'
  source: plugin/pkg/admission/noderestriction
- pattern: '(?i)(?:register node|getting node|node status).*(?:Unauthorized|certificate has expired)|client certificate.* is expired|bootstrap-kubelet\.conf: no such file'
  cause: its credentials have expired or are refused
  steps: [Check the machine's clock., Give it new credentials. With kubeadm that takes `kubeadm reset` and a join with a fresh token.]
  example: 'Unable to register node "n1" with API server: Unauthorized'
  source: pkg/kubelet/kubelet_node_status.go, pkg/kubelet/certificate/bootstrap
- pattern: '(?i)(?:register node|getting node).*certificate signed by unknown authority'
  cause: it does not trust the API server's certificate
  steps: [It was probably joined to another cluster. Run `kubeadm reset` and join again.]
  example: 'Unable to register node "n1" with API server: Post "https://api.example:6443/api/v1/nodes": x509: certificate signed by unknown authority'
  source: pkg/kubelet/kubelet_node_status.go
- pattern: '(?i)(?:register node|getting node).*(?:no such host|server misbehaving|lookup \S+ on )'
  cause: it cannot resolve the API server's name
  steps: [Check /etc/resolv.conf and /etc/hosts. The kubelet then retries by itself.]
  example: 'Unable to register node "n1" with API server: Post "https://api.example:6443/api/v1/nodes": dial tcp: lookup api.example: no such host'
  source: pkg/kubelet/kubelet_node_status.go
- pattern: 'deleting node since it is no longer present in cloud provider: (?P<node>\S+)|Deleting node (?P<node>\S+) because it does not exist in the cloud provider'
  cause: the cloud controller finds no instance for it, and deletes its Node
  steps: [If the instance exists then check that the kubelet's --provider-id and node name match it. Restart the kubelet afterwards.]
  example: 'Deleting node n1 because it does not exist in the cloud provider'
  source: kubernetes/cloud-provider controllers/nodelifecycle
- pattern: 'error getting node "(?P<node>[^"]+)": nodes "[^"]+" not found|Unable to find Node: (?P<node>[^\s,]+), deleting all assigned Pods'
  cause: its Node was deleted, and a kubelet registers only when it starts
  steps: [Restart the kubelet., "If the Node goes again, something deletes it: compare `hostname` with the Node's name, and check that this name resolves on the machine."]
  example: 'Error updating node status, will retry: error getting node "n1": nodes "n1" not found'
  source: pkg/kubelet/kubelet_node_status.go
- pattern: '(?i)(?:register node|getting node).*(?:connection refused|no route to host|i/o timeout|context deadline exceeded|Client\.Timeout)'
  cause: it cannot reach the API server
  steps: ["Check the server in the kubelet's kubeconfig, which may name a control-plane node that is gone, and the network in between."]
  example: 'Unable to register node "n1" with API server: Post "https://api.example:6443/api/v1/nodes": dial tcp 192.0.2.1:6443: connect: connection refused'
  source: pkg/kubelet/kubelet_node_status.go
