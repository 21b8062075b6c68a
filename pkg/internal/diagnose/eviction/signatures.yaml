# What each trace says, in the wordings of Kubernetes 1.20 to 1.37. The first row that matches counts.
#
#   event      an event's reason, or a pod's status.reason; `of` is the kind that it must be about
#   condition  the reason of a pod's DisruptionTarget condition, or TYPE/REASON of a Job's
#   taint      a node's taint key
#   log        text that a log message must contain
#   pattern    a regular expression for the message; its named groups become details
#   fields     details to take from a structured log entry's other fields
#   about      the detail that names the subject, if that is not the event's own object
#   source     where it is written; in kubernetes/kubernetes/pkg unless a project is named

# The kubelet, on pods.
- {event: Evicted, of: pod, pattern: '^The node was low on resource: \[?(?P<resource>[\w-]+)', fact: pressure-eviction, source: kubelet/eviction}
- {event: Evicted, of: pod, pattern: '^(Usage of EmptyDir volume|Pod ephemeral local storage usage|Container \S+ exceeded its local ephemeral)', fact: storage-eviction, source: kubelet/eviction}
- {event: Evicted, of: pod, pattern: 'The node had condition: \[(?P<condition>[^\]]*)', fact: rejected, source: kubelet/eviction}
- {event: Evicted, of: pod, pattern: '^Evicted pod(: (?P<why>.*))?$', fact: evicted, tool: karpenter, source: kubernetes-sigs/karpenter}
- {event: Evicted, of: pod, fact: kubelet-eviction, source: kubelet/eviction}
- {event: OutOf*, of: pod, fact: rejected, source: kubelet/lifecycle}
- {event: NodeAffinity, of: pod, fact: rejected, source: kubelet/lifecycle}
- {event: TaintToleration, of: pod, fact: rejected, source: kubelet/lifecycle}
- {event: NodePorts, of: pod, fact: rejected, source: kubelet/lifecycle}
- {event: UnexpectedAdmissionError, of: pod, fact: rejected, source: kubelet/lifecycle}
- {event: TopologyAffinityError, of: pod, fact: rejected, source: kubelet/cm/topologymanager}
- {event: SysctlForbidden, of: pod, fact: rejected, source: kubelet/sysctl}
- {event: NodeShutdown, of: pod, fact: shutdown-kill, source: kubelet/nodeshutdown, pattern: 'terminated in response'}
- {event: NodeShutdown, of: pod, fact: rejected, source: kubelet/nodeshutdown}
- {event: Terminated, of: pod, pattern: 'node shutdown', fact: shutdown-kill, source: kubelet/nodeshutdown}
- {event: Shutdown, of: pod, pattern: 'is shutting, evicting', fact: shutdown-kill, source: kubelet/nodeshutdown}
- {event: Shutdown, of: pod, fact: rejected, source: kubelet/nodeshutdown}
- {event: Preempting, of: pod, pattern: 'critical pod', fact: kubelet-preemption, source: kubelet/preemption}
- {event: DeadlineExceeded, of: pod, fact: pod-deadline, source: kubelet/active_deadline.go}
- {event: Killing, of: pod, pattern: '[Cc]ontainer (?P<container>\S+) failed (?P<probe>liveness|startup) probe', fact: probe-kill, source: kubelet/kuberuntime}
- {event: Killing, of: pod, pattern: '^Container (?P<container>\S+) (definition changed|resize requires restart)', fact: spec-restart, source: kubelet/kuberuntime}
- {event: Killing, of: pod, pattern: '^FailedPostStartHook', fact: hook-kill, source: kubelet/kuberuntime}
- {event: Killing, of: pod, pattern: '^Stopping container (?P<container>\S+)', fact: stopping, source: kubelet/kuberuntime}
- {event: Unhealthy, of: pod, pattern: '^(Liveness|Startup) probe (failed|errored)', fact: probe-failure, source: kubelet/prober}
- {event: SandboxChanged, of: pod, fact: sandbox-changed, source: kubelet/kuberuntime}
- {event: BackOff, of: pod, pattern: '^Back-off restarting failed container', fact: back-off, source: kubelet/kuberuntime}
- {event: Started, of: pod, fact: started, source: kubelet/kuberuntime}
- {condition: TerminationByKubelet, pattern: '^The node was low on resource: (?P<resource>[\w-]+)', fact: pressure-eviction, source: kubelet/eviction}
- {condition: TerminationByKubelet, pattern: 'node shutdown', fact: shutdown-kill, source: kubelet/nodeshutdown}
- {condition: TerminationByKubelet, pattern: 'critical pod', fact: kubelet-preemption, source: kubelet/preemption}
- {log: 'pods ranked for eviction', pattern: '(?:eviction: (?P<pod>.*))?$', fields: {pod: pods}, about: pod, fact: ranked, source: kubelet/eviction}
- {log: 'is evicted successfully', pattern: 'pod (?:(?P<pod>\S+) )?is evicted', about: pod, fact: kubelet-eviction, source: kubelet/eviction}
- {log: 'Message for Container of pod', fields: {message: containerMessage}, pattern: 'Container (?P<container>\S+) failed (?P<probe>liveness|startup) probe', about: pod, fact: probe-kill, source: kubelet/kuberuntime}
- {log: ' probe, will be restarted', pattern: 'of pod (?P<pod>[^:\s]+): Container (?P<container>\S+) failed (?P<probe>liveness|startup) probe', about: pod, fact: probe-kill, source: kubelet/kuberuntime}
- {log: 'Shutdown manager killing pod', about: pod, fact: shutdown-kill, source: kubelet/nodeshutdown}
- {log: 'Pod admission denied', fields: {why: message}, about: pod, fact: rejected, source: kubelet/kubelet.go}
- {log: 'SyncLoop DELETE', fields: {pod: pods}, about: pod, fact: deleting, source: kubelet/kubelet.go}

# The control plane, on pods.
- {event: Scheduled, of: pod, pattern: '^Successfully assigned \S+ to (?P<node>\S+)', fact: scheduled, source: scheduler}
- {event: Preempted, of: pod, pattern: '^(?:Preempted )?by (?:pod (?P<preemptorUID>\S+)|(?P<preemptor>\S+/\S+)|.*?) on node (?P<node>\S+)', fact: preempted, source: scheduler/framework/preemption}
- {event: Preempted, of: pod, fact: preempted, source: scheduler/framework/preemption}
- {event: TaintManagerEviction, of: pod, pattern: '^Marking for deletion', fact: taint-deleted, source: controller/tainteviction}
- {event: TaintManagerEviction, of: pod, pattern: '^Cancelling deletion', fact: taint-cancelled, source: controller/tainteviction}
- {event: NodeNotReady, of: pod, fact: stranded, source: controller/nodelifecycle}
- {event: FailedAttachVolume, of: pod, pattern: 'error finding instance "?(?P<node>[^\s":]+)"?: "?instance not found', fact: instance-missing, source: kubernetes/legacy-cloud-providers aws}
- {event: SuccessfulCreate, pattern: '^(?:Created pod: |[Cc]reate Pod )(?P<pod>\S+)', about: pod, fact: created, source: controller}
- {event: SuccessfulDelete, pattern: '^(?:Deleted pod: |[Dd]elete Pod )(?P<pod>\S+)', about: pod, fact: controller-deleted, source: controller}
- {condition: PreemptionByScheduler, pattern: '^(?:(?P<scheduler>\S+): )?', fact: preempted, source: scheduler/framework/preemption}
- {condition: PreemptionByKubeScheduler, pattern: '^(?:(?P<scheduler>\S+): )?', fact: preempted, source: scheduler/framework/preemption}
- {condition: EvictionByEvictionAPI, fact: evicted, source: registry/core/pod/storage}
- {condition: DeletionByTaintManager, fact: taint-deleted, source: controller/tainteviction}
- {condition: DeletionByDeviceTaintManager, pattern: '(?P<device>.*)', fact: taint-deleted, source: controller/devicetainteviction}
- {condition: DeletionByPodGC, pattern: 'node no longer exists', fact: orphaned, source: controller/podgc}
- {log: 'Found orphaned Pod', pattern: '(?:Pod (?P<pod>\S+/\S+) assigned to the Node (?P<node>\S+)\. |Node, deleting)', about: pod, fact: orphaned, source: controller/podgc}
- {log: 'Forced deletion of orphaned Pod', pattern: 'Pod (?:(?P<pod>\S+) )?succeeded', about: pod, fact: orphaned, source: controller/podgc}
- {log: 'PodGC is force deleting Pod', pattern: 'Pod(?:: (?P<pod>\S+))?$', about: pod, fact: collected, source: controller/podgc}
- {log: 'NoExecuteTaintManager is deleting', pattern: '[Pp]od(?:: (?P<pod>\S+))?$', about: pod, fact: taint-deleted, source: controller/nodelifecycle/scheduler}
- {log: 'Deleting pod', when: {controller: taint-eviction-controller}, about: pod, fact: taint-deleted, source: controller/tainteviction}
- {log: 'Controller deleting pod', fields: {owner: controller}, about: pod, fact: controller-deleted, source: controller/controller_utils.go}
- {log: 'Updating ready status of pod', pattern: 'of pod (?:(?P<pod>\S+) )?to false', about: pod, fact: stranded, source: controller/util/node}
- {log: 'Successfully bound pod to node', about: pod, fact: scheduled, source: scheduler}
- {log: 'Preemptor Pod preempted victim Pod', fields: {pod: victim}, about: pod, fact: preempted, source: scheduler/framework/preemption}

# Other controllers, on pods.
- {event: ScaleDown, of: pod, pattern: '^deleting pod for node scale down', fact: evicted, tool: cluster-autoscaler, source: kubernetes/autoscaler}
- {event: Disrupted, of: pod, pattern: '^Deleting the pod to accommodate', fact: deleted, tool: karpenter, source: kubernetes-sigs/karpenter}
- {event: EvictedByVPA, of: pod, fact: evicted, tool: vpa-updater, source: kubernetes/autoscaler}
- {event: PodEviction, of: pod, pattern: '^Pod evicted due to node drain \(node (?P<node>[^)]+)', fact: evicted, tool: aws-node-termination-handler, source: aws/aws-node-termination-handler}
- {event: '*', of: pod, pattern: '^pod evict(?:ion|ed) (?:from (?P<node>\S+) node )?by sigs.k8s.io/descheduler(?: ?\(.*\))?$', fact: evicted, tool: descheduler, source: kubernetes-sigs/descheduler}
- {log: 'Evicted pod', when: {strategy: '*'}, pattern: '^Evicted pod$', fields: {why: strategy}, about: pod, fact: evicted, tool: descheduler, source: kubernetes-sigs/descheduler}

# Workloads.
- {event: ScalingReplicaSet, pattern: '^Scaled down replica set (?P<set>\S+) (?:from (?P<from>\d+) )?to (?P<to>\d+)(?: from (?P<from>\d+))?', fact: scaled-down, source: controller/deployment}
- {event: ScalingReplicaSet, pattern: '^Scaled up replica set (?P<set>\S+)', fact: scaled-up, source: controller/deployment}
- {event: SuccessfulRescale, pattern: '^New size: (?P<to>\d+); reason: (?P<why>.*)', fact: rescaled, source: controller/podautoscaler}
- {event: KEDAScaleTargetDeactivated, pattern: '^Deactivated \S+ [^/\s]+/(?P<target>\S+) from \d+ to (?P<to>\d+)', fact: rescaled, tool: keda-operator, source: kedacore/keda}
- {event: DeadlineExceeded, of: job, fact: job-deadline, source: controller/job}
- {event: BackoffLimitExceeded, of: job, fact: job-failed, source: controller/job}
- {event: PodFailurePolicy, of: job, fact: job-failed, source: controller/job}
- {event: Suspended, of: job, fact: job-suspended, source: controller/job}
- {event: Completed, of: job, fact: job-completed, source: controller/job}
- {event: Stopped, of: job, pattern: '^Preempted', fact: job-preempted, source: kubernetes-sigs/kueue}
- {condition: Failed/DeadlineExceeded, fact: job-deadline, source: controller/job}
- {condition: FailureTarget/DeadlineExceeded, fact: job-deadline, source: controller/job}
- {condition: Failed/*, fact: job-failed, source: controller/job}
- {condition: FailureTarget/*, fact: job-failed, source: controller/job}
- {condition: Suspended/*, fact: job-suspended, source: controller/job}
- {condition: Complete/*, fact: job-completed, source: controller/job}
- {event: SuccessfulCreate, of: cronjob, pattern: '^Created job (?P<job>\S+)', about: job, fact: created, source: controller/cronjob}
- {event: SuccessfulDelete, of: cronjob, pattern: '^Deleted job (?P<job>\S+)', about: job, fact: deleted, tool: cronjob-controller, source: controller/cronjob}
- {event: ScaledJobRolloutCleanupStarted, fact: keda-rollout, source: kedacore/keda}
- {log: 'Deleting jobs owned by the previous version of the scaledJob', fields: {scaledjob: ScaledJob}, about: scaledjob, fact: keda-rollout, source: kedacore/keda}

# Nodes.
- {event: NodeNotReady, of: node, fact: not-ready, source: controller/nodelifecycle}
- {event: RegisteredNode, of: node, fact: created, source: controller/nodelifecycle}
- {event: NodeReady, of: node, fact: ready, source: kubelet/nodestatus}
- {event: DeletingNode, of: node, fact: instance-gone, source: kubernetes/cloud-provider}
- {event: 'Deleting node *', of: node, fact: instance-gone, source: kubernetes/cloud-provider}
- {event: RemovingNode, of: node, fact: node-removed, source: controller/nodelifecycle}
- {event: NodeNotSchedulable, of: node, fact: cordoned, source: kubelet}
- {event: NodeSchedulable, of: node, fact: uncordoned, source: kubelet}
- {event: Rebooted, of: node, fact: rebooted, source: kubelet/nodestatus}
- {event: NodeShutdown, of: node, pattern: 'shutdown event', fact: shutting-down, source: kubelet/nodeshutdown}
- {event: SystemOOM, of: node, fact: system-oom, source: kubelet/oom}
- {event: EvictionThresholdMet, of: node, pattern: 'reclaim (?P<resource>\S+)', fact: pressure, source: kubelet/eviction}
- {taint: node.kubernetes.io/unschedulable, fact: cordoned, source: controller/nodelifecycle}
- {taint: node.cloudprovider.kubernetes.io/shutdown, fact: shutting-down, source: kubernetes/cloud-provider}
- {log: 'Recording status change', when: {status: NodeNotReady}, about: node, fact: not-ready, source: controller/util/node}
- {log: 'Recording status change NodeNotReady', pattern: 'for node (?P<node>\S+)', about: node, fact: not-ready, source: controller/util/node}
- {log: ' is unresponsive', pattern: '^Node (?:(?P<node>\S+) )?is unresponsive(?: as of|\. Adding it)', about: node, fact: not-ready, source: controller/nodelifecycle}
- {log: ' is healthy again', pattern: '^Node (?:(?P<node>\S+) )?is healthy again', about: node, fact: ready, source: controller/nodelifecycle}
- {log: 'no longer present in cloud provider', pattern: 'provider(?:: (?P<node>\S+))?', about: node, fact: instance-gone, source: kubernetes/cloud-provider}
- {log: 'Controller observed a Node deletion', pattern: 'deletion(?:: (?P<node>\S+))?', about: node, fact: node-removed, source: controller/nodelifecycle}
- {log: 'from NodeTree', pattern: '^Removed node (?:"(?P<node>[^"]+)")?', about: node, fact: node-removed, source: scheduler/backend/cache}

# Autoscalers and interruption handlers, on nodes.
- {event: ScaleDown, of: node, fact: autoscaler-removal, source: kubernetes/autoscaler}
- {event: ScaleDownFailed, of: node, fact: autoscaler-gave-up, source: kubernetes/autoscaler}
- {event: ScaleDown*, of: configmap, pattern: '^Scale-down: removing (?:empty )?node "?(?P<node>[^\s",]+)', about: node, fact: autoscaler-removal, source: kubernetes/autoscaler}
- {event: DeleteUnregistered, pattern: 'node \S*?(?P<instance>[^/\s]+)$', about: instance, fact: unregistered, source: kubernetes/autoscaler}
- {taint: ToBeDeletedByClusterAutoscaler, fact: autoscaler-removal, source: kubernetes/autoscaler}
- {log: 'Scale-down: removing ', pattern: 'node "?(?P<node>[^\s",]+)', about: node, fact: autoscaler-removal, source: kubernetes/autoscaler}
- {log: ' cannot be removed: ', pattern: '[Nn]ode (?P<node>\S+) cannot be removed: (?P<why>.*)', about: node, fact: autoscaler-blocked, source: kubernetes/autoscaler}
- {log: 'ing unregistered node ', pattern: '^(?:Removing|Marking) unregistered node \S*?(?P<instance>[^/\s]+)(?: for removal)?$', about: instance, fact: unregistered, source: kubernetes/autoscaler}
- {event: DisruptionTerminating, of: node, pattern: '^Disrupting Node: (?P<why>.*)', fact: karpenter-removal, source: kubernetes-sigs/karpenter}
- {taint: karpenter.sh/disrupted, fact: karpenter-removal, source: kubernetes-sigs/karpenter}
- {taint: karpenter.sh/disruption, fact: karpenter-removal, source: kubernetes-sigs/karpenter}
- {log: 'disrupting node(s)', fields: {node: disrupted-nodes, why: reason}, about: node, fact: karpenter-removal, source: kubernetes-sigs/karpenter}
- {log: 'deleting expired nodeclaim', fields: {node: Node}, about: node, fact: karpenter-removal, source: kubernetes-sigs/karpenter}
- {event: SpotInterrupted, of: node, fact: spot-notice, source: aws/karpenter-provider-aws}
- {event: SpotInterruption, of: node, fact: spot-notice, source: aws/aws-node-termination-handler}
- {event: PreemptScheduled, of: node, fact: spot-notice, source: Azure/AKS}
- {taint: aws-node-termination-handler/spot-itn, fact: spot-notice, source: aws/aws-node-termination-handler}
- {event: InstanceTerminating, of: node, fact: termination-notice, source: aws/karpenter-provider-aws}
- {event: ASGLifecycle, of: node, fact: termination-notice, source: aws/aws-node-termination-handler}
- {taint: aws-node-termination-handler/asg-lifecycle-termination, fact: termination-notice, source: aws/aws-node-termination-handler}
- {event: SQSTermination, of: node, pattern: '^Spot Interruption', fact: spot-notice, source: aws/aws-node-termination-handler}
- {event: SQSTermination, of: node, pattern: '^ASG Lifecycle Termination', fact: termination-notice, source: aws/aws-node-termination-handler}
- {event: SQSTermination, of: node, fact: advisory, source: aws/aws-node-termination-handler}
- {event: ScheduledEvent, of: node, fact: advisory, source: aws/aws-node-termination-handler}
- {event: RebalanceRecommendation, of: node, fact: advisory, source: aws/aws-node-termination-handler}
- {event: SpotRebalanceRecommendation, of: node, fact: advisory, source: aws/karpenter-provider-aws}
- {event: CordonAndDrain, of: node, fact: cordoned, tool: aws-node-termination-handler, source: aws/aws-node-termination-handler}
