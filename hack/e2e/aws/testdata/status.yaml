time: 2024-08-24 12:17:58.432670 +0000 UTC
autoscalerStatus: Running
clusterWide:
  health:
    status: Healthy
nodeGroups:
- name: GROUP
  health:
    status: Healthy
    nodeCounts:
      registered:
        total: REGISTERED
        ready: REGISTERED
        notStarted: 0
      longUnregistered: OVERDUE
      unregistered: 0
    cloudProviderTarget: 3
    minSize: 0
    maxSize: 5
