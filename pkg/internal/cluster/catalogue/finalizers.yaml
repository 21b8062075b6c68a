# Known finalizers. The first row that matches counts.
#
#   finalizers  names; * stands for any text
#   groups      API groups of the held object, where the name alone is not enough
#   kinds       its kinds, where one name means different things within a group
#   seenOn      API groups that have it. Where `destroys` is set, an unread type of these may hide data.
#   controller  who removes it
#   loss        what skipping its clean-up does:
#                 nothing   only with `checked`: its code was read
#                 cluster   objects stay in the cluster
#                 external  something leaks outside the cluster
#                 data      stored data is damaged or lost track of
#                 guard     removing it permits damage
#                 unknown
#   loses       the same in a few words
#   destroys    what running its clean-up deletes for good, as a noun: stored data, a cloud
#               resource, or objects that no owner reference shows. A plan that makes it run
#               needs data-loss. Leave it out where the clean-up only tidies up.
#   checked     the loss was read in the source, not inferred
#   workloads   default names, or values of the labels app and app.kubernetes.io/name
#   images      repositories without their registry
#   leases      names of leader-election Leases
#   outside     the controller may run where no pod shows it
#   needs       built-in resources that it must list and watch to keep a status current
#   stale       a known reason why it leaves a status behind
#   advice      how to avoid the problem
#   source      the repository, and the file or folder in it

# Kubernetes
- {finalizers: [foregroundDeletion], controller: the garbage collector, outside: true, loss: cluster, loses: the order of deletion, source: kubernetes/kubernetes pkg/controller/garbagecollector}
- {finalizers: [orphan], controller: the garbage collector, outside: true, loss: guard, loses: dependents that were meant to stay, source: kubernetes/kubernetes pkg/controller/garbagecollector}
- {finalizers: [customresourcecleanup.apiextensions.k8s.io], controller: the API server, outside: true, loss: cluster, loses: custom resources may stay in etcd, source: kubernetes/apiextensions-apiserver pkg/controller/finalizer}
- {finalizers: [kubernetes.io/pvc-protection], controller: the controller manager, outside: true, loss: cluster, loses: the check that no pod uses the claim, source: kubernetes/kubernetes pkg/controller/volume}
- {finalizers: [kubernetes.io/pv-protection], controller: the controller manager, outside: true, loss: cluster, loses: the check that no claim uses the volume, source: kubernetes/kubernetes pkg/controller/volume}
- {finalizers: [kubernetes.io/vac-protection], controller: the controller manager, outside: true, loss: cluster, loses: volumes may name a class that is gone, source: kubernetes/kubernetes pkg/controller/volume}
- {finalizers: [kubernetes.io/pv-controller], controller: the controller manager, outside: true, loss: external, loses: the disk is not deleted, source: kubernetes/kubernetes pkg/controller/volume}
- {finalizers: [batch.kubernetes.io/job-tracking], controller: the Job controller, outside: true, loss: cluster, loses: the Job may miscount its pods, source: kubernetes/kubernetes pkg/controller/job}
- {finalizers: [service.kubernetes.io/load-balancer-cleanup], controller: the cloud's service controller, outside: true, loss: external, loses: the load balancer and its address stay, source: kubernetes/cloud-provider}
- {finalizers: [resource.kubernetes.io/delete-protection], controller: the controller manager, outside: true, loss: guard, loses: a device may be given out twice, source: kubernetes/kubernetes pkg/apis}
- {finalizers: [networking.k8s.io/service-cidr-finalizer], controller: the controller manager, outside: true, loss: cluster, loses: Services may keep addresses outside any range, source: kubernetes/kubernetes pkg/controller/servicecidrs}
- {finalizers: [scheduling.k8s.io/podgroup-protection], controller: the controller manager, outside: true, loss: cluster, loses: pods may name a group that is gone, source: kubernetes/kubernetes pkg/apis}

# CSI, whose controllers some providers run in their control plane
- {finalizers: [external-provisioner.volume.kubernetes.io/finalizer], controller: the CSI provisioner, images: [csi-provisioner], outside: true, loss: external, loses: the disk is not deleted, source: kubernetes-csi/external-provisioner}
- {finalizers: [provisioner.storage.kubernetes.io/cloning-protection, provisioner.storage.kubernetes.io/volumesnapshot-as-source-protection], controller: the CSI provisioner, images: [csi-provisioner], outside: true, loss: guard, loses: a copy under way breaks, source: kubernetes-csi/external-provisioner}
- {finalizers: [external-attacher/*], controller: the CSI attacher, images: [csi-attacher], outside: true, loss: external, loses: the disk stays attached, source: kubernetes-csi/external-attacher}
- {finalizers: [snapshot.storage.kubernetes.io/*-as-source-protection], controller: the snapshot controller, workloads: [snapshot-controller], leases: [snapshot-controller-leader], outside: true, loss: guard, loses: a snapshot or restore under way breaks, source: kubernetes-csi/external-snapshotter}
- {finalizers: [snapshot.storage.kubernetes.io/*-protection], controller: the snapshot controller, workloads: [snapshot-controller], leases: [snapshot-controller-leader], outside: true, loss: external, loses: the snapshot is not deleted, source: kubernetes-csi/external-snapshotter}

# kopf
- finalizers: [kopf.zalando.org/KopfFinalizerMarker]
  groups: [kubernetes.dask.org]
  controller: the Dask operator
  workloads: [dask-kubernetes-operator]
  images: [dask-kubernetes-operator]
  loss: nothing
  loses: nothing (only timers)
  checked: true
  needs: [services]
  stale: it writes Running once, when the Service appears, and its own Pending can land just after that; a restart does not correct it
  advice: Next time, delete Dask's resources before their operator.
  source: dask/dask-kubernetes controller.py
- {finalizers: [kopf.zalando.org/KopfFinalizerMarker], controller: an operator built on kopf, loss: unknown, loses: "unknown: every kopf operator uses this name", source: nolar/kopf configuration.py}

# Delivery
- {finalizers: ["resources-finalizer.argocd.argoproj.io*"], kinds: [ApplicationSet], controller: Argo CD's ApplicationSet controller, workloads: [argocd-applicationset-controller], loss: guard, loses: "its Applications are deleted, even those that its policy keeps", checked: true, source: argoproj/argo-cd applicationset_controller.go}
- {finalizers: ["resources-finalizer.argocd.argoproj.io*"], kinds: [AppProject], controller: Argo CD, workloads: [argocd-application-controller], images: [argoproj/argocd], loss: guard, loses: its Applications lose their project, source: argoproj/argo-cd appcontroller.go}
- {finalizers: ["resources-finalizer.argocd.argoproj.io*"], controller: Argo CD, workloads: [argocd-application-controller], images: [argoproj/argocd], loss: cluster, loses: the application's resources stay, destroys: all that the application deployed, seenOn: [argoproj.io], source: argoproj/argo-cd application_defaults.go}
- {finalizers: ["pre-delete-finalizer.argocd.argoproj.io*", "post-delete-finalizer.argocd.argoproj.io*"], controller: Argo CD, workloads: [argocd-application-controller], images: [argoproj/argocd], loss: cluster, loses: delete hooks do not run, source: argoproj/argo-cd application_defaults.go}
- {finalizers: [argocd.argoproj.io/hook-finalizer], controller: Argo CD, workloads: [argocd-application-controller], images: [argoproj/argocd], loss: cluster, loses: the hook's result, source: argoproj/argo-cd hook.go}
- {finalizers: [workflows.argoproj.io/artifact-gc], controller: Argo Workflows, workloads: [workflow-controller], leases: [workflow-controller], loss: external, loses: artifacts stay, source: argoproj/argo-workflows common.go}
- {finalizers: [finalizers.fluxcd.io], groups: [kustomize.toolkit.fluxcd.io], controller: Flux's kustomize-controller, workloads: [kustomize-controller], leases: [kustomize-controller-leader-election], loss: cluster, loses: what it applied is not pruned, destroys: all that it applied, source: fluxcd/kustomize-controller api}
- {finalizers: [finalizers.fluxcd.io], groups: [helm.toolkit.fluxcd.io], controller: Flux's helm-controller, workloads: [helm-controller], leases: [helm-controller-leader-election], loss: cluster, loses: the release is not uninstalled, destroys: all that the release installed, source: fluxcd/helm-controller api}
- {finalizers: [finalizers.fluxcd.io], controller: Flux, loss: unknown, loses: Flux's own records, source: fluxcd/source-controller api}
- {finalizers: ["*.operator.tekton.dev"], controller: the Tekton operator, workloads: [tekton-operator], loss: cluster, loses: Tekton's components stay, source: tektoncd/operator pkg/client}
- {finalizers: [chains.tekton.dev, chains.tekton.dev/*], controller: Tekton Chains, workloads: [tekton-chains-controller], loss: data, loses: the run is never signed, source: tektoncd/chains pkg/reconciler}
- {finalizers: ["*.actions.github.com/*finalizer", actions.github.com/cleanup-protection], controller: the Actions Runner Controller, workloads: [gha-rs-controller], loss: external, loses: runners stay registered, source: actions/actions-runner-controller controllers}
- {finalizers: [operators.coreos.com/csv-cleanup], controller: OLM, workloads: [olm-operator], images: [operator-framework/olm], loss: cluster, loses: cluster roles and webhooks stay, checked: true, source: operator-framework/operator-lifecycle-manager olm/operator.go}

# Cloud resources
- {finalizers: [finalizer.managedresource.crossplane.io], controller: a Crossplane provider, loss: external, loses: the cloud resource stays, destroys: the cloud resource, seenOn: ["*.crossplane.io", "*.upbound.io"], source: crossplane/crossplane-runtime pkg/reconciler}
- {finalizers: [in-use.crossplane.io], controller: a Crossplane provider, loss: guard, loses: resources lose their ProviderConfig, checked: true, source: crossplane/crossplane-runtime pkg/reconciler}
- {finalizers: [finalizer.apiextensions.crossplane.io], controller: Crossplane, workloads: [crossplane], leases: [crossplane-leader-election-core], loss: external, loses: the composite and its resources stay, destroys: the composite and its cloud resources, source: crossplane/crossplane internal/controller}
- {finalizers: [composite.apiextensions.crossplane.io], controller: Crossplane, workloads: [crossplane], leases: [crossplane-leader-election-core], loss: cluster, loses: connection details stay in an external store, source: crossplane/crossplane internal/controller}
- {finalizers: [defined.apiextensions.crossplane.io, offered.apiextensions.crossplane.io, usage.apiextensions.crossplane.io], controller: Crossplane, workloads: [crossplane], leases: [crossplane-leader-election-core], loss: guard, loses: the order of teardown, source: crossplane/crossplane internal/controller}
- {finalizers: [revision.pkg.crossplane.io], controller: Crossplane, workloads: [crossplane], leases: [crossplane-leader-election-core], loss: cluster, loses: a stale entry stays in the Lock, source: crossplane/crossplane internal/controller}
- {finalizers: [finalizers.*.services.k8s.aws/*], controller: an ACK service controller, loss: external, loses: the AWS resource stays, destroys: the AWS resource, seenOn: ["*.services.k8s.aws"], source: aws-controllers-k8s/s3-controller descriptor.go}
- {finalizers: [ingress.k8s.aws/resources, group.ingress.k8s.aws/*, service.k8s.aws/resources, gateway.k8s.aws/alb, gateway.k8s.aws/nlb], controller: the AWS Load Balancer Controller, images: [aws-load-balancer-controller], leases: [aws-load-balancer-controller-leader], loss: external, loses: the load balancer and its security groups stay, source: kubernetes-sigs/aws-load-balancer-controller finalizers.go}
- {finalizers: [elbv2.k8s.aws/resources], controller: the AWS Load Balancer Controller, images: [aws-load-balancer-controller], leases: [aws-load-balancer-controller-leader], loss: external, loses: targets and security group rules stay, source: kubernetes-sigs/aws-load-balancer-controller targetgroupbinding_controller.go}
- {finalizers: [karpenter.sh/termination], controller: Karpenter, images: [karpenter/controller], leases: [karpenter-leader-election], loss: external, loses: "the instance stays, undrained", source: kubernetes-sigs/karpenter labels.go}
- {finalizers: [karpenter.k8s.aws/termination], controller: Karpenter, images: [karpenter/controller], leases: [karpenter-leader-election], loss: external, loses: the instance profile stays, source: aws/karpenter-provider-aws labels.go}
- {finalizers: [cnrm.cloud.google.com/finalizer], controller: Config Connector, workloads: [cnrm-controller-manager], loss: external, loses: the Google Cloud resource stays, destroys: the Google Cloud resource, seenOn: ["*.cnrm.cloud.google.com"], source: GoogleCloudPlatform/k8s-config-connector pkg/k8s/constants.go}
- {finalizers: [cnrm.cloud.google.com/deletion-defender], controller: Config Connector's deletion defender, workloads: [cnrm-deletiondefender], loss: guard, loses: the Google Cloud resource gets deleted, checked: true, source: GoogleCloudPlatform/k8s-config-connector deletiondefender}
- {finalizers: [networking.gke.io/ingress-finalizer, networking.gke.io/ingress-finalizer-V2, networking.gke.io/neg-finalizer, gke.networking.io/l4-*], controller: GKE's control plane, outside: true, loss: external, loses: load balancers and endpoint groups stay, source: kubernetes/ingress-gce finalizer.go}
- {finalizers: [serviceoperator.azure.com/finalizer], controller: the Azure Service Operator, workloads: [azureserviceoperator-controller-manager], loss: external, loses: the Azure resource stays, destroys: the Azure resource, seenOn: ["*.azure.com"], source: Azure/azure-service-operator}

# Clusters and machines
- {finalizers: [cluster.cluster.x-k8s.io, machine.cluster.x-k8s.io, machinepool.cluster.x-k8s.io, cluster.x-k8s.io/machineset, cluster.x-k8s.io/machinedeployment], controller: Cluster API, workloads: [capi-controller-manager], leases: [controller-leader-election-capi], loss: external, loses: machines keep running, source: kubernetes-sigs/cluster-api api}
- {finalizers: [kubeadm.controlplane.cluster.x-k8s.io], controller: Cluster API's control-plane provider, leases: [kubeadm-control-plane-manager-leader-election-capi], loss: external, loses: the control plane keeps running, source: kubernetes-sigs/cluster-api api}
- {finalizers: [awscluster.infrastructure.cluster.x-k8s.io, awsmachine.infrastructure.cluster.x-k8s.io], controller: Cluster API's AWS provider, leases: [controller-leader-elect-capa], loss: external, loses: the VPC or instance stays, source: kubernetes-sigs/cluster-api-provider-aws api}
- {finalizers: [baremetalhost.metal3.io], controller: the Bare Metal Operator, leases: [baremetal-operator], loss: data, loses: the host is not wiped, source: metal3-io/baremetal-operator apis}
- {finalizers: [controller.cattle.io/*, clusterscoped.controller.cattle.io/*], controller: Rancher, workloads: [rancher, cattle-cluster-agent], loss: external, loses: "RBAC stays, and for clusters and nodes the machines", source: rancher/norman lifecycle/object.go}
- {finalizers: [wrangler.cattle.io/*], controller: "Rancher, Fleet or k3s", outside: true, loss: unknown, loses: depends on the product, source: rancher/wrangler remove.go}
- {finalizers: [foregroundDeleteVirtualMachine, kubevirt.io/foregroundDeleteVirtualMachine, kubevirt.io/virtualMachineControllerFinalize], controller: KubeVirt, workloads: [virt-controller], leases: [virt-controller], loss: data, loses: the virtual machine may keep running, source: kubevirt/kubevirt api/core/v1/types.go}
- {finalizers: [foregroundDeleteKubeVirt, kubevirt.io/foregroundDeleteKubeVirt], controller: KubeVirt's operator, workloads: [virt-operator], loss: cluster, loses: dead APIServices and webhooks stay, source: kubevirt/kubevirt util/client.go}

# Storage and databases
- {finalizers: [ceph.rook.io/disaster-protection], controller: Rook, workloads: [rook-ceph-operator], images: [rook/ceph], loss: guard, loses: the records that Ceph's monitors are restored from, source: rook/rook mon.go}
- {finalizers: ["*.ceph.rook.io"], controller: Rook, workloads: [rook-ceph-operator], images: [rook/ceph], loss: data, loses: "pools and disks are abandoned, whoever uses them", source: rook/rook finalizer.go}
- {finalizers: [longhorn.io], controller: Longhorn, workloads: [longhorn-manager], loss: data, loses: the records of volumes whose replicas stay, source: longhorn/longhorn-manager datastore/longhorn.go}
- {finalizers: [restores.velero.io/external-resources-finalizer], controller: Velero, workloads: [velero], loss: external, loses: the restore's files stay in the bucket, checked: true, source: vmware-tanzu/velero restore_controller.go}
- {finalizers: [velero.io/data-upload-download-finalizer, velero.io/pod-volume-finalizer], controller: Velero's node agent, workloads: [node-agent], loss: cluster, loses: data mover pods stay, source: vmware-tanzu/velero pkg/controller}
- {finalizers: [strimzi.io/topic-operator], controller: Strimzi's topic operator, workloads: [entity-operator], loss: data, loses: the topic stays in Kafka, source: strimzi/strimzi-kafka-operator KubernetesHandler.java}
- {finalizers: [percona.com/delete-pxc-pods-in-order], controller: the Percona XtraDB Cluster operator, workloads: [percona-xtradb-cluster-operator], leases: [08db1feb.percona.com], loss: data, loses: the database stops out of order, source: percona/percona-xtradb-cluster-operator naming.go}
- {finalizers: [percona.com/delete-pxc-pvc, percona.com/delete-proxysql-pvc, percona.com/delete-ssl, percona.com/delete-backup], controller: a Percona operator, workloads: [percona-xtradb-cluster-operator], leases: [08db1feb.percona.com], loss: cluster, loses: "claims, Secrets or backups stay", source: percona/percona-xtradb-cluster-operator naming.go}
- {finalizers: [finalizer.*.k8s.elastic.co/*], groups: ["*.k8s.elastic.co"], controller: Elastic's operator, workloads: [elastic-operator], leases: [elastic-operator-leader], loss: nothing, loses: nothing (a leftover of old versions), checked: true, source: elastic/cloud-on-k8s finalizers.go}
- {finalizers: [deletion.finalizers.rabbitmqclusters.rabbitmq.com], controller: the RabbitMQ cluster operator, workloads: [rabbitmq-cluster-operator], leases: [rabbitmq-cluster-operator-leader-election], loss: cluster, loses: pods may hang in their preStop hook, source: rabbitmq/cluster-operator reconcile_finalizer.go}

# Certificates, secrets and policy
- {finalizers: [acme.cert-manager.io/finalizer, finalizer.acme.cert-manager.io], controller: cert-manager, workloads: [cert-manager], leases: [cert-manager-controller], loss: external, loses: the challenge's DNS record stays, checked: true, source: cert-manager/cert-manager pkg/apis/acme/v1/const.go}
- {finalizers: [externalsecrets.external-secrets.io/externalsecret-cleanup], controller: External Secrets, workloads: [external-secrets], images: [external-secrets/external-secrets], leases: [external-secrets-controller], loss: cluster, loses: the Secret may stay, checked: true, source: external-secrets/external-secrets pkg/controllers}
- {finalizers: [pushsecret.externalsecrets.io/finalizer, secretstore.externalsecrets.io/finalizer], controller: External Secrets, workloads: [external-secrets], images: [external-secrets/external-secrets], leases: [external-secrets-controller], loss: external, loses: pushed secrets stay, source: external-secrets/external-secrets pkg/controllers}
- {finalizers: [vaultdynamicsecret.secrets.hashicorp.com/finalizer], controller: the Vault Secrets Operator, images: [vault-secrets-operator], leases: [b0d477c0.hashicorp.com], loss: external, loses: the Vault lease is not revoked, checked: true, source: hashicorp/vault-secrets-operator controllers}
- {finalizers: [kyverno.io/*webhooks], controller: Kyverno, workloads: [kyverno-admission-controller], loss: cluster, loses: dead webhooks stay, source: kyverno/kyverno cmd/kyverno/main.go}

# Networking, scaling and monitoring
- {finalizers: [istio-finalizer.install.istio.io], controller: Istio's operator, workloads: [istio-operator], loss: cluster, loses: the mesh stays installed, source: istio/istio 1.20 istiocontrolplane_controller.go}
- {finalizers: [sailoperator.io/sail-operator], controller: the Sail operator, workloads: [sail-operator], leases: [sail-operator-lock], loss: cluster, loses: "Helm's record stays, while the mesh is deleted with its owner", destroys: the mesh, seenOn: [sailoperator.io], source: istio-ecosystem/sail-operator pkg/helm/postrenderer.go}
- {finalizers: [tigera.io/operator-cleanup, tigera.io/cni-protector, operator.tigera.io/*-controller], controller: the Tigera operator, workloads: [tigera-operator], leases: [operator-lock], loss: guard, loses: the network plugin goes before its pods, checked: true, source: tigera/operator pkg/render}
- {finalizers: [routes.serving.knative.dev, domainmappings.serving.knative.dev], controller: Knative Serving, loss: cluster, loses: labels and domain claims stay, source: knative/serving pkg/reconciler}
- {finalizers: [finalizer.keda.sh], controller: KEDA, workloads: [keda-operator], images: [kedacore/keda], leases: [operator.keda.sh], loss: cluster, loses: the workload's replicas are not restored, checked: true, source: kedacore/keda scaledobject_finalizer.go}
- {finalizers: [kueue.x-k8s.io/resource-in-use, kueue.x-k8s.io/managed], controller: Kueue, leases: [c1f6bfd2.kueue.x-k8s.io], loss: cluster, loses: quota may be miscounted, source: kubernetes-sigs/kueue constants.go}
- {finalizers: [monitoring.coreos.com/status-cleanup], controller: the Prometheus operator, workloads: [prometheus-operator], loss: cluster, loses: a stale status stays, source: prometheus-operator/prometheus-operator pkg/k8s/finalizer.go}
- {finalizers: [operator.grafana.com/finalizer], controller: the Grafana operator, workloads: [grafana-operator], leases: [grafana-operator-*], loss: external, loses: the content stays in Grafana, source: grafana/grafana-operator controller_shared.go}
- {finalizers: [apps.victoriametrics.com/finalizer], controller: the VictoriaMetrics operator, leases: [57410f0d.victoriametrics.com], loss: cluster, loses: its children may stay, source: VictoriaMetrics/operator vmextra_types.go}
- {finalizers: [opentelemetrycollector.opentelemetry.io/finalizer], controller: the OpenTelemetry operator, leases: [9f7554c3.opentelemetry.io], loss: cluster, loses: cluster roles stay, checked: true, source: open-telemetry/opentelemetry-operator internal/controllers}
