package demo

import (
	"regexp"
)

const (
	autoscalerLog = "kubectl logs -n kube-system deploy/aws-cluster-autoscaler | tail -n 3"
	forAWS        = "Nothing calls AWS: the folder aws holds output of its CLI that the demo wrote."
)

func autoscalerTooNew(s *shell) {
	s.say("Its chart's default image is newer than the cluster. " + forKubelets + " The error in that log is the API server's own.")
	s.NewAutoscaler()
	s.run("kubectl get pods -n kube-system", fine, "CrashLoopBackOff")
	s.run(autoscalerLog, fine, "could not find the requested resource")
	s.run("kubectl fix", problems, "1 root cause")
	s.follow("kubectl fix autoscaler", "image.tag")
	s.repair("kubectl fix autoscaler")
	s.Await("kube-system", "ready")
	s.run("kubectl get pods -n kube-system", fine, "Running")
}

func autoscalerUntrusted(s *shell) {
	s.say("Its IAM role trusts another service account. " + forKubelets + " It also injects the role as EKS's webhook does.")
	s.UntrustedAutoscaler()
	s.run("kubectl get pods -n kube-system", fine, "CrashLoopBackOff")
	s.run(autoscalerLog, fine, "goroutine")
	s.run("kubectl fix", problems, "1 root cause")
	next := s.printed("kubectl fix autoscaler")
	s.run(next, problems, "aws iam")
	s.say(forAWS)
	s.run(next+" --from aws", problems, "[BROKEN] trust")
	s.say("In place of that aws command, the demo saves the role with the printed policy. Then the kubelet tries again.")
	if policy := regexp.MustCompile(`'(\{.*\})'`).FindStringSubmatch(s.printed("aws iam update-assume-role-policy")); policy != nil {
		s.SaveRole(policy[1])
	}
	s.Retry("kube-system")
	s.run("kubectl get pods -n kube-system", fine, "Running")
	s.run(next+" --from aws", fine)
}

func rivalAutoscaler(s *shell) {
	s.say("This is the cluster prod. " + forKubelets + " It also writes the Nodes' events, and deletes the Node and its pod in the controllers' place.")
	s.StolenInstance()
	s.run(events("queue", "Killing"), fine, "Stopping container")
	s.run("kubectl why-evicted -n queue", fine, "instance-terminated", "about 15 minutes")
	s.say(forAWS)
	s.run("kubectl why-evicted -n queue --from aws", fine, "foreign-autoscaler", "STAGING")
	s.say("From here on, the control plane plays that other cluster, staging.")
	s.Clear()
	s.UnscopedAutoscaler()
	s.run("kubectl fix", problems, "1 root cause")
	s.run(s.printed("kubectl fix autoscaler")+" --from aws", problems, "prod-jobs")
	s.repair("kubectl fix autoscaler --from aws")
	s.run("kubectl fix autoscaler --from aws", fine)
}
