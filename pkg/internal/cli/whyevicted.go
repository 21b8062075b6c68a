package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/render"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/terminal"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/diagnose/eviction/follow"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/aws/saved"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/files"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/live"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/recording"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
)

// WhyEvicted runs `kubectl why-evicted`, and returns its exit code.
func WhyEvicted(ctx context.Context, args []string, streams terminal.Streams) int {
	root := &cobra.Command{
		Use:   "why-evicted [POD | TYPE/NAME]",
		Short: "Say who or what killed a pod, also after it is gone",
		Long: `Says who or what killed, evicted or restarted a pod, also after the pod and its
node are gone. The target is a pod, a workload or a node; without one, it is the
namespace. It changes nothing. All of kubectl's connection flags work here,
after the plugin's name.

It exits with 0 if every pod is explained, 5 if any is not, and 1 on an error.`,
		Example: `  kubectl why-evicted web-7d4b9c6f5-x2x8k
  kubectl why-evicted node/worker-3 --since 30m
  kubectl why-evicted deploy/web --from audit.log.gz
  kubectl why-evicted job/train --aws --other-context staging
  kubectl why-evicted job/train --watch --record train.jsonl
  kubectl why-evicted job/train --offline --from train.jsonl`,
		Args: cobra.ArbitraryArgs,
	}
	q := &question{app: newApp(root, streams), flags: addQuestionFlags(root.Flags()), files: addFileFlags(root.Flags()), cloud: addAWSFlags(root.Flags()).addOthers()}
	root.ValidArgsFunction = q.completeTarget("pods")
	root.RunE = func(command *cobra.Command, args []string) error { return q.answer(command.Context(), args) }
	return q.execute(ctx, root, args, func(_ *cobra.Command, header v1.Header) any {
		header.Kind, header.Cluster, header.Scope = v1.KindExplanation, q.setting.Cluster, q.scope
		return v1.Explanation{Header: header, Pods: []v1.ExplainedPod{}, Incidents: []v1.Incident{}}
	})
}

// question is one run of why-evicted.
type question struct {
	*app
	flags *questionFlags
	files *fileFlags
	cloud *awsFlags

	scope   v1.Scope
	setting eviction.Setting
	target  eviction.Target
	// source is nil offline, and live also with a capture.
	source source.Source
	live   *live.Source
	read   []v1.EvidenceFile
}

func (q *question) answer(ctx context.Context, args []string) (err error) {
	reader, err := q.fileReader(q.files)
	if err != nil {
		return err
	}
	if q.scope, err = q.flags.scope(args, q.files); err != nil {
		return err
	}
	if err := q.cloud.note(&q.scope); err != nil {
		return err
	}
	bounded, cancel := context.WithTimeoutCause(ctx, q.flags.timeout, fmt.Errorf("--timeout of %s is over: %w", q.flags.timeout, context.DeadlineExceeded))
	defer cancel()
	if err := q.prepare(bounded); err != nil {
		return err
	}
	found, check := eviction.NewEvidence(q.target), func() error { return nil }
	if q.flags.record != "" {
		file, openErr := recording.Open(q.flags.record)
		if openErr != nil {
			return openErr
		}
		defer file.Close()
		found.OnKeep, check = file.Append, file.Err
	}
	kept := &saved.Files{}
	reader.Sink, reader.Verbs, reader.AWS = found, eviction.Verbs, kept
	if q.read, err = q.readFiles(bounded, reader, q.files.paths); err != nil {
		return err
	}
	for _, file := range q.read {
		if len(file.Kinds) > 0 {
			q.setting.SkippedLines += file.SkippedLines
		}
	}
	if err := q.equipCloud(bounded, kept); err != nil {
		return err
	}
	if q.flags.watch {
		return q.follow(ctx, found, check)
	}
	q.setting.Now = time.Now()
	if q.source != nil {
		var gaps source.Gaps
		(&eviction.Gatherer{Source: q.source, Evidence: found, Gaps: &gaps}).Gather(bounded)
		q.setting.Now, q.setting.Gaps = q.source.Now(), gaps.List()
	}
	if err := errors.Join(context.Cause(ctx), check()); err != nil {
		return err
	}
	explanation, err := found.ExplainWithCloud(bounded, q.setting, q.source)
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		return err
	}
	explanation.Scope, explanation.Files, q.outcome = q.scope, q.read, explanation.Outcome
	return render.Explanation(q.streams.Out, explanation, q.style(q.setting.Now))
}

// prepare connects, unless the run is offline, and settles the target.
func (q *question) prepare(ctx context.Context) (err error) {
	q.setting = eviction.Setting{Offline: q.files.offline, Files: q.files.paths, Commands: q.cluster.commands()}
	namespace := *q.cluster.Namespace
	if q.replay != nil {
		if q.flags.watch || q.flags.record != "" {
			return errors.New("--watch and --record need a cluster: leave out the capture")
		}
		q.replay.note(&q.scope)
		q.source, namespace, q.setting.Cluster, q.setting.Offline = q.replay, q.replayNamespace(), q.replay.Cluster, false
	} else if !q.files.offline {
		s, err := q.cluster.connect()
		if err != nil {
			return err
		}
		q.live, namespace = live.New(s.connection), s.namespace
		q.setting.Cluster, err = q.live.Identify(ctx)
		if q.setting.Cluster.Name, q.source = s.context, q.live; err != nil {
			return err
		}
	}
	q.target, err = q.flags.target(ctx, &q.scope, namespace, q.source)
	return err
}

// equipCloud connects to nothing yet.
func (q *question) equipCloud(ctx context.Context, kept *saved.Files) (err error) {
	if !slices.ContainsFunc(q.read, func(file v1.EvidenceFile) bool { return slices.Contains(file.Kinds, files.KindAWS) }) {
		kept = nil
	}
	if q.flags.watch && (kept != nil || q.scope.AWS || len(q.scope.OtherContexts) > 0) {
		return errors.New("--watch reads neither AWS nor other clusters, whose records come late: add --record, and ask afterwards with --from")
	}
	if q.setting.Cloud.AWS, err = q.cloud.access(ctx, kept); err != nil {
		return err
	}
	q.setting.Cloud.Others, err = q.others(q.scope.OtherContexts)
	return err
}

func (q *question) follow(ctx context.Context, found *eviction.Evidence, check func() error) error {
	isFirst := true
	follower := &follow.Follower{Source: q.live, Target: q.target, Evidence: found, Setting: q.setting, Warn: q.warn, Check: check}
	follower.Report = func(explanation *v1.Explanation) error {
		if explanation.Scope = q.scope; isFirst {
			explanation.Files, explanation.Next = q.read, nil
			defer fmt.Fprintln(q.streams.Err, "Watching. Ctrl-C ends it.")
		}
		err := render.Update(q.streams.Out, explanation, q.style(q.source.Now()), isFirst)
		isFirst = false
		return err
	}
	outcome, err := follower.Run(ctx)
	if err != nil && isFirst {
		return err
	}
	q.outcome = outcome
	return err
}
