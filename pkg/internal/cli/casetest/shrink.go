package casetest

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/fieldpath"
	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/lists"
)

// noise are fields that the API server or a kubelet fills in on every object, at any depth.
var noise = strings.Fields(`
	resourceVersion managedFields kubectl.kubernetes.io/last-applied-configuration generateName kubernetes.io/metadata.name
	terminationMessagePath terminationMessagePolicy imagePullPolicy dnsPolicy schedulerName enableServiceLinks preemptionPolicy
	priority serviceAccount securityContext allocatedResources tolerations volumeMounts volumes lastProbeTime
	hostIP hostIPs podIP podIPs qosClass containerID imageID user revisionHistoryLimit progressDeadlineSeconds strategy
	images daemonEndpoints allocatable capacity features runtimeHandlers nodeInfo podCIDR podCIDRs
	clusterIPs ipFamilies ipFamilyPolicy internalTrafficPolicy sessionAffinity schema acceptedNames caBundle
	livenessProbe readinessProbe startupProbe reportingInstance eventTime observedGeneration`)

// shrink takes out whatever the case's reports do not depend on. It leaves a case that is like another alone.
func (r *runner) shrink(archive *txtar.Archive) {
	loaded, err := r.load(archive)
	if err != nil {
		r.t.Fatal(err)
	}
	w := loaded.worlds[""]
	if w.Like != "" {
		return
	}
	want, used := r.reports(archive)
	isSame := func() bool {
		if r.use(loaded) != nil {
			return false
		}
		got, _ := r.reports(archive)
		return got == want
	}
	w.objects = minimal(w.objects, func(fewer []*unstructured.Unstructured) bool {
		w.objects = fewer
		return isSame()
	})
	w.Types = minimal(w.Types, func(fewer []servedType) bool {
		w.Types = fewer
		return isSame()
	})
	for _, field := range noise {
		for i, object := range w.objects {
			w.objects[i] = object.DeepCopy()
			if !removeAll(w.objects[i].Object, field) || !isSame() {
				w.objects[i] = object
			}
		}
	}
	maps.DeleteFunc(w.Answers, func(question string, _ answer) bool {
		return !used[question] && !strings.HasPrefix(question, "discover ")
	})
	if !isSame() {
		r.t.Fatal("the case's reports change from run to run")
	}
	r.save(w, archive)
}

// reports returns all that the case's commands print, and the answers that they use.
func (r *runner) reports(archive *txtar.Archive) (string, map[string]bool) {
	var all strings.Builder
	used := map[string]bool{}
	for _, section := range lists.Filter(archive.Files, isCommand) {
		done := r.run(strings.Fields(strings.TrimPrefix(section.Name, commandPrefix)), "")
		all.Write(fieldpath.JSON(done.report))
		maps.Copy(used, done.transcript.used)
	}
	return all.String(), used
}

// minimal drops ever smaller runs of items, for as long as what is left is enough.
func minimal[T any](items []T, isEnough func([]T) bool) []T {
	before := len(items)
	for size := len(items); size > 0; size /= 2 {
		for start := 0; start < len(items); {
			fewer := slices.Concat(items[:start], items[min(start+size, len(items)):])
			if isEnough(fewer) {
				items = fewer
			} else {
				start += size
			}
		}
	}
	if len(items) < before { // an item may have been needed only for one that has gone since
		return minimal(items, isEnough)
	}
	return items
}

// removeAll reports whether it found the field. A map that it leaves empty goes too.
func removeAll(value any, field string) (found bool) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			found = removeAll(item, field) || found
		}
	case map[string]any:
		_, found = value[field]
		delete(value, field)
		for key, member := range value {
			if !removeAll(member, field) {
				continue
			}
			found = true
			if inner, isMap := member.(map[string]any); isMap && len(inner) == 0 {
				delete(value, key)
			}
		}
	}
	return found
}

func (r *runner) save(w *world, archive *txtar.Archive) {
	marshal := func(value any) []byte {
		content, err := yaml.Marshal(value)
		if err != nil {
			r.t.Fatal(err)
		}
		return content
	}
	documents := lists.Map(w.objects, func(object *unstructured.Unstructured) []byte { return marshal(object) })
	for i, section := range archive.Files {
		switch section.Name {
		case settingsSection:
			archive.Files[i].Data = marshal(w.settings)
		case objectsSection:
			archive.Files[i].Data = bytes.Join(documents, []byte("---\n"))
		}
	}
}
