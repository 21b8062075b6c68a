# What changes for an installation of cluster-autoscaler from one minor release to the next.
#
#   adds, removes  flags. It exits on one that it does not have.
#   watches        types that it lists and watches from this release on. Without
#                  the permission it stays Ready, and never scales.
#   source         the tag in kubernetes/autoscaler. Flags are in cluster-autoscaler/main.go
#                  or config/flags/flags.go, and types in the AWS examples' ClusterRole or in the informers.

- minor: 16
  source: cluster-autoscaler-1.16.7
  watches: [nodes, pods, services, replicationcontrollers, persistentvolumeclaims, persistentvolumes, poddisruptionbudgets.policy,
    daemonsets.apps, replicasets.apps, statefulsets.apps, jobs.batch, storageclasses.storage.k8s.io]

- minor: 17
  source: cluster-autoscaler-1.17.4
  adds: [clusterapi-cloud-config-authoritative]

- minor: 18
  source: cluster-autoscaler-1.18.3
  adds: [profiling]
  removes: [filter-out-schedulable-pods-uses-packing]

- minor: 19
  source: cluster-autoscaler-1.19.3
  adds: [balancing-ignore-label, cordon-node-before-terminating]

- minor: 21
  source: cluster-autoscaler-1.21.3
  adds: [daemonset-eviction-for-empty-nodes, daemonset-eviction-for-occupied-nodes, emit-per-nodegroup-metrics,
    gce-concurrent-refreshes, status-config-map-name, user-agent]
  watches: [csidrivers.storage.k8s.io, csistoragecapacities.storage.k8s.io]

- minor: 22
  source: cluster-autoscaler-1.22.3
  watches: [namespaces]

- minor: 24
  source: cluster-autoscaler-1.24.3
  adds: [debugging-snapshot-enabled, grpc-expander-cert, grpc-expander-url, max-nodegroup-binpacking-duration,
    max-nodes-per-scaleup, node-info-cache-expire-time]

- minor: 25
  source: cluster-autoscaler-1.25.3
  adds: [balancing-label, gce-expander-ephemeral-storage-support, initial-node-group-backoff-duration, max-drain-parallelism,
    max-node-group-backoff-duration, max-pod-eviction-time, max-scale-down-parallelism, node-group-backoff-reset-timeout,
    record-duplicated-events]

- minor: 26
  source: cluster-autoscaler-1.26.8
  adds: [enforce-node-group-min-size, node-delete-delay-after-taint, node-deletion-batcher-interval, parallel-drain,
    scale-down-simulation-timeout]

- minor: 27
  source: cluster-autoscaler-1.27.8
  adds: [force-ds, gce-mig-instances-min-refresh-wait-time, kube-client-burst, kube-client-qps, max-allocatable-difference-ratio,
    max-free-difference-ratio, memory-difference-ratio, scale-down-unready-enabled, skip-nodes-with-custom-controller-pods]

- minor: 28
  source: cluster-autoscaler-1.28.7
  adds: [parallel-scale-up]

- minor: 29
  source: cluster-autoscaler-1.29.5
  adds: [bypassed-scheduler-names, drain-priority-config, dynamic-node-delete-delay-after-taint-enabled, kube-api-content-type,
    scale-down-delay-type-local, startup-taint, status-taint]

- minor: 30
  source: cluster-autoscaler-1.30.7
  adds: [enable-provisioning-requests, frequent-loops-enabled]

- minor: 31
  source: cluster-autoscaler-1.31.5
  adds: [async-node-groups, bulk-mig-instances-listing-enabled, enable-proactive-scaleup, force-delete-failed-nodes,
    max-binpacking-time, pod-injection-limit]

- minor: 32
  source: cluster-autoscaler-1.32.7
  adds: [check-capacity-batch-processing, check-capacity-provisioning-request-batch-timebox,
    check-capacity-provisioning-request-max-batch-size, enable-dynamic-resource-allocation, force-delete-unregistered-nodes,
    provisioning-request-initial-backoff-time, provisioning-request-max-backoff-cache-size, provisioning-request-max-backoff-time]
  removes: [parallel-drain]
  watches: [volumeattachments.storage.k8s.io]

- minor: 33
  source: cluster-autoscaler-1.33.6
  adds: [blocking-system-pod-distruption-timeout, check-capacity-processor-instance, cluster-snapshot-parallelism]
  removes: [gce-expander-ephemeral-storage-support, max-autoprovisioned-node-group-count, max-empty-bulk-delete,
    node-autoprovisioning-enabled]

- minor: 34
  source: cluster-autoscaler-1.34.5
  adds: [capacity-buffer-controller-enabled, capacity-buffer-pod-injection-enabled, node-deletion-candidate-ttl]

- minor: 35
  source: cluster-autoscaler-1.35.2
  adds: [allowed-scheduler-names, enable-csi-node-aware-scheduling, max-node-skip-eval-time-tracker-enabled,
    max-node-startup-time, node-removal-latency-tracking-enabled, predicate-parallelism, scale-from-unschedulable]
  watches: [deviceclasses.resource.k8s.io, resourceclaims.resource.k8s.io, resourceslices.resource.k8s.io]

- minor: 36
  source: cluster-autoscaler-1.36.1
  adds: [capacity-buffer-pod-dry-run-enabled, capacity-quotas-enabled, fastpath-binpacking-enabled, max-startup-time,
    salvo-scale-up, salvo-scale-up-budget, scaleup-simulation-for-skipped-node-groups-enabled, startup-taint-prefix]
