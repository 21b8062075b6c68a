package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/kubectl-fix/kubectl-fix/pkg/api/v1"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/cli/render"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/live"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/evidence/source"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/model/risk"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/run/journal"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/shell"
)

// completionTime keeps a sick cluster from freezing the shell.
const completionTime = 3 * time.Second

// offer leaves out what a shell would have to quote: a cluster's names are not to be trusted.
func offer(words []string, typed string) ([]string, cobra.ShellCompDirective) {
	words = lists.Filter(words, func(word string) bool { return strings.HasPrefix(word, typed) && shell.Join(word) == word })
	if slices.ContainsFunc(words, func(word string) bool { return strings.HasSuffix(word, "/") }) {
		return words, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	return words, cobra.ShellCompDirectiveNoFileComp
}

func prefixed(prefix string, words []string) []string {
	return lists.Map(words, func(word string) string { return prefix + word })
}

// completeList completes the last of a flag's comma-separated values.
func completeList(values []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return offer(prefixed(typed[:strings.LastIndex(typed, ",")+1], values), typed)
	}
}

// completeFlags sets up those that the commands share.
func (a *app) completeFlags(root *cobra.Command) {
	for _, command := range append(root.Commands(), root) {
		for name, complete := range map[string]cobra.CompletionFunc{
			"output": completeList(render.Formats), "accept-risk": completeList(risk.Names()), "namespace": a.completeNames("namespaces", ""),
			"context": a.completeContexts, "other-context": a.completeContexts,
		} {
			_ = command.RegisterFlagCompletionFunc(name, complete) // it fails where the command has no such flag
		}
	}
}

func (a *app) completeContexts(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	config, _ := a.cluster.ToRawKubeConfigLoader().RawConfig()
	return offer(slices.Sorted(maps.Keys(config.Contexts)), typed)
}

func completeRuns(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	runs, _, _ := journal.List()
	if len(args) > 0 {
		runs = nil
	}
	return offer(lists.Map(runs, func(run v1.Run) string { return run.ID }), typed)
}

// completer reads a cluster for one completion. What it cannot read, it does not offer.
type completer struct {
	from      source.Source
	types     *source.Types
	namespace string
}

func (a *app) complete(command *cobra.Command, typed string, find func(context.Context, completer) []string) ([]string, cobra.ShellCompDirective) {
	s, err := a.cluster.connect()
	if err != nil {
		return offer(nil, typed)
	}
	ctx, cancel := context.WithTimeout(command.Context(), completionTime)
	defer cancel()
	s.connection.Timeout = completionTime / 2
	c := completer{from: live.New(s.connection), namespace: s.namespace}
	if c.types, err = c.from.Types(ctx); err != nil {
		return offer(nil, typed)
	}
	return offer(find(ctx, c), typed)
}

func (c completer) names(ctx context.Context, typeName, labels string) (names []string) {
	if of, err := c.types.Resolve(typeName); err == nil {
		_ = source.EachMetadata(ctx, c.from, source.Query{Type: of, Namespace: c.namespace, Labels: labels}, func(object *metav1.ObjectMeta) {
			names = append(names, object.Name)
		})
	}
	return names
}

// completeNames is for one type.
func (a *app) completeNames(typeName, labels string) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return a.complete(command, typed, func(ctx context.Context, c completer) []string { return c.names(ctx, typeName, labels) })
	}
}

// completeTarget completes TYPE/NAME and TYPE NAME, and a bare name of the default type.
func (a *app) completeTarget(defaultType string) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		return a.complete(command, typed, func(ctx context.Context, c completer) []string {
			switch typeName, _, hasType := strings.Cut(typed, "/"); {
			case len(args) == 1:
				return c.names(ctx, args[0], "")
			case len(args) > 1:
				return nil
			case hasType:
				return prefixed(typeName+"/", c.names(ctx, typeName, ""))
			}
			types := lists.Map(c.types.Deletable(), func(served source.Served) string { return served.String() + "/" })
			if defaultType != "" && typed == "" {
				types = nil
			}
			return append(c.names(ctx, defaultType, ""), types...)
		})
	}
}
