package redact

import (
	"encoding/json"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func decoded(t *testing.T, manifest string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(manifest), &object.Object); err != nil {
		t.Fatal(err)
	}
	return object
}

// checkStored wants every "canary" gone, and every "kept" there.
func checkStored(t *testing.T, manifest string, stored []byte) {
	t.Helper()
	got := string(stored)
	if strings.Contains(got, "canary") || strings.Count(got, "kept") != strings.Count(manifest, "kept") {
		t.Errorf("%s became %s", manifest, got)
	}
}

func TestARecordingLosesOnlyWhatMayBeSecret(t *testing.T) {
	for _, manifest := range []string{
		`{apiVersion: v1, kind: Event, message: "kept: postgres://kept:canary@kept/db"}`,
		`{apiVersion: v1, kind: Pod, spec: {volumes: [{name: kept, gitRepo: {repository: canary}}]}}`,
		`{apiVersion: v1, kind: Pod, status: {containerStatuses: [{state: {terminated: {message: kept token=canary}}}]}}`,
		`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {annotations: {deployment.kubernetes.io/revision: kept, a: canary}, labels: {options: kept}}}`,
		`{apiVersion: v1, kind: Pod, spec: {containers: [{name: kept, livenessProbe: {httpGet: {port: kept, path: /canary}}, lifecycle: {preStop: {httpGet: {path: "/?a=canary"}}}}]}}`,
		`{apiVersion: v1, kind: Node, status: {conditions: [{reason: kept password=canary}]}}`,
		`{apiVersion: example.com/v1, kind: Node, metadata: {name: kept}, spec: {key: canary}}`,
	} {
		object := decoded(t, manifest)
		ForRecording(object)
		stored, err := json.Marshal(object.Object)
		if err != nil {
			t.Fatal(err)
		}
		checkStored(t, manifest, stored)
	}
}

func TestAJournalKeepsOnlyWhatUndoNeeds(t *testing.T) {
	for manifest, isRecreated := range map[string]bool{
		`{kind: Secret, metadata: {name: kept, annotations: {a: canary}}, data: {a: canary}}`:                                        false,
		`{kind: ConfigMap, metadata: {uid: kept, finalizers: [kept], annotations: {a: canary}}, data: {a: canary}}`:                  false,
		`{kind: Deployment, metadata: {annotations: {a: canary}}, spec: {template: {spec: {containers: [{args: [canary]}]}}}}`:       false,
		`{kind: Database, metadata: {ownerReferences: [{name: kept}], annotations: {a: canary}}, spec: {a: canary}, status: canary}`: false,
		`{kind: APIService, spec: {service: {name: kept}}, status: canary, metadata: {labels: {a: kept}, annotations: {
			a: kept, cert-manager.io/inject-ca-from-secret: kept/ca, b: "https://a:canary@b", example.com/token: canary,
			kubectl.kubernetes.io/last-applied-configuration: canary}}}`: true,
	} {
		object := decoded(t, manifest)
		checkStored(t, manifest, ForJournal(object, isRecreated))
		if len(object.GetAnnotations()) == 0 {
			t.Errorf("%s itself was changed", manifest)
		}
	}
}
