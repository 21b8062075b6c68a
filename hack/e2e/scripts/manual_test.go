package scripts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectl-fix/kubectl-fix/hack/internal/lab"
	"github.com/kubectl-fix/kubectl-fix/hack/internal/manual"
)

// blocks returns the code in this language from a page of the manual.
func blocks(ts *testscript.TestScript, page, language string) []string {
	found, err := manual.Blocks(page, language)
	ts.Check(err)
	return found
}

// runbook CODE SCRIPT ARG... runs a script of the manual, and checks its exit code.
func runbook(ts *testscript.TestScript, _ bool, args []string) {
	scripts := blocks(ts, "runbooks.md", "sh")
	i := slices.IndexFunc(scripts, func(script string) bool { return strings.Contains(script, "\n# "+args[1]) })
	if i < 0 {
		ts.Fatalf("the manual has no %s", args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(scripts[i]), 0o600))
	defer assume(ts, map[string]string{"triage.sh": "capture", "plan.sh": "finalizers", "apply.sh": "finalizers"}[args[1]])()
	checkExitCode(ts, lab.ExitCode(ts.Exec("sh", args[1:]...)), args[0])
}

// roles are what the manual adds to fix-diagnose for each command.
var roles = map[string]string{
	"capture": "fix-diagnose", "finalizers": "fix-finalizers", "apiservice": "fix-add-ons", "crashloop": "fix-add-ons", "operator": "fix-add-ons",
}

// accounts is the namespace of the service accounts that have those roles.
const accounts = "kube-public"

// assume gives the script only the manual's roles for the command, until the returned function is called.
func assume(ts *testscript.TestScript, command string) (restore func()) {
	own, role := ts.Getenv("KUBECONFIG"), roles[command]
	if role == "" {
		return func() {}
	}
	limited := ts.MkAbs(".kubeconfig-" + role)
	if _, err := os.Stat(limited); err != nil {
		ts.Check(createAccount(ts, role, limited))
	}
	ts.Setenv("KUBECONFIG", limited)
	return func() { ts.Setenv("KUBECONFIG", own) }
}

func createAccount(ts *testscript.TestScript, role, kubeconfig string) error {
	name := ts.Getenv("NS") + "." + role
	kubectl := func(stdin, line string) (string, error) {
		return shellOf(ts).Kubectl(context.Background(), stdin, strings.Fields(line)...)
	}
	manifests := append(blocks(ts, "rbac.md", "yaml"), fmt.Sprintf("apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: %s, namespace: %s}", name, accounts))
	for _, bound := range slices.Compact([]string{"fix-diagnose", role}) {
		manifests = append(manifests, fmt.Sprintf("apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRoleBinding\nmetadata: {name: %s.%s}\n"+
			"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[2]s}\nsubjects: [{kind: ServiceAccount, name: %[1]s, namespace: %[3]s}]", name, bound, accounts))
	}
	var request authenticationv1.TokenRequest
	if err := lab.Until(context.Background(), func() error { // scripts race to create the roles
		if _, err := kubectl(strings.Join(manifests, "\n---\n"), "apply --validate=false -f -"); err != nil {
			return err
		}
		answer, err := kubectl(`{"apiVersion":"authentication.k8s.io/v1","kind":"TokenRequest"}`, "create --raw /api/v1/namespaces/"+accounts+"/serviceaccounts/"+name+"/token -f -")
		return errors.Join(err, json.Unmarshal([]byte(answer), &request))
	}); err != nil {
		return err
	}
	config, err := clientcmd.LoadFromFile(ts.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = &clientcmdapi.AuthInfo{Token: request.Status.Token}
	return clientcmd.WriteToFile(*config, kubeconfig)
}
