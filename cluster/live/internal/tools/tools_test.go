package tools_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/cluster/live/internal/assets"
	"github.com/upsim/upsim/cluster/live/internal/plane"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/scenarios/updaters"
)

var (
	pairs = flag.Uint64("pairs", 4, "how many pairs of releases each updater takes")
	first = flag.Uint64("first", 1, "the seed of the first pair")
)

var compared = []schema.GroupVersionKind{
	{Group: "apps", Version: "v1", Kind: "Deployment"}, {Group: "apps", Version: "v1", Kind: "StatefulSet"}, {Group: "batch", Version: "v1", Kind: "Job"},
	{Version: "v1", Kind: "Service"}, {Version: "v1", Kind: "ConfigMap"}, {Version: "v1", Kind: "Secret"},
	{Group: "policy", Version: "v1", Kind: "PodDisruptionBudget"}, {Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "RoleBinding"},
}

// outcome is all that the two sides must agree on.
type outcome struct {
	Installed, Upgraded bool
	Objects             map[string]map[string]any
}

func TestRealTools(t *testing.T) {
	side := startRealSide(t)
	for _, via := range []scenarios.Via{scenarios.ViaHelm, scenarios.ViaHelm3, scenarios.ViaKubectl, scenarios.ViaServerSide} {
		t.Run(string(via), func(t *testing.T) {
			t.Parallel()
			upgraded, refused := 0, 0
			for seed := *first; seed < *first+*pairs; seed++ {
				old, next := generate(seed)
				namespace, paths := fmt.Sprintf("%s-%d", via, seed), []string{save(t, via, old), save(t, via, next)}
				theirs, theirWords := side.run(t, via, namespace, paths)
				ours, ourWords := simulate(t, via, namespace, paths)
				if difference := cmp.Diff(theirs, ours); difference != "" {
					t.Errorf("seed %d (-real +upsim):\n%s\nreal: %.600s\nupsim: %.600s", seed, difference, theirWords, ourWords)
				}
				if theirs.Upgraded {
					upgraded++
				} else if theirs.Installed {
					refused++
				}
			}
			t.Logf("%d pairs: %d upgraded, %d refused, and the rest did not install", *pairs, upgraded, refused)
		})
	}
}

func byHelm(via scenarios.Via) bool { return via == scenarios.ViaHelm || via == scenarios.ViaHelm3 }

// save writes manifests as a chart or as a file, and returns the path.
func save(t *testing.T, via scenarios.Via, manifests string) string {
	folder := t.TempDir()
	file := filepath.Join(folder, "templates", "all.yaml")
	check(t, os.Mkdir(filepath.Dir(file), 0o755))
	check(t, os.WriteFile(file, []byte(manifests), 0o644))
	if !byHelm(via) {
		return file
	}
	check(t, os.WriteFile(filepath.Join(folder, "Chart.yaml"), []byte("{apiVersion: v2, name: app, version: 1.0.0}"), 0o644))
	return folder
}

func simulate(t *testing.T, via scenarios.Via, namespace string, paths []string) (o outcome, words string) {
	result, err := scenarios.Run(&scenarios.Scenario{
		Cluster: scenarios.Cluster{Nodes: scenarios.LeaveNodes}, Updater: scenarios.Updater{Via: via, Namespace: namespace},
		Releases: []scenarios.Release{{Path: paths[0]}, {Path: paths[1]}}, Steps: []scenarios.Step{{Install: paths[0]}, {Update: paths[1]}},
	}, scenarios.Options{Updaters: updaters.All()})
	if err != nil {
		return o, err.Error()
	}
	for _, violation := range result.Violations {
		words += violation.Message + "\n"
	}
	if o.Installed = !strings.Contains(result.Reason, "could not install"); !o.Installed {
		return o, words
	}
	o.Upgraded, o.Objects = result.Outcome == invariant.Completed, map[string]map[string]any{}
	for _, object := range result.Objects {
		for _, kind := range compared {
			if kube.KindOf(object) == kind.GroupKind() && object.GetNamespace() == namespace {
				content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
				check(t, err)
				o.add(&unstructured.Unstructured{Object: content})
			}
		}
	}
	return o, words
}

// add keeps an object without what the server allocates and what controllers write, since the real side has none.
func (o *outcome) add(object *unstructured.Unstructured) {
	if object.GetLabels()["owner"] == "helm" || object.GetName() == "kube-root-ca.crt" {
		return
	}
	name, labels, annotations := object.GetName(), object.GetLabels(), object.GetAnnotations()
	delete(annotations, "deployment.kubernetes.io/revision")
	content := object.Object
	content["metadata"] = nil
	for field, values := range map[string]map[string]string{"labels": labels, "annotations": annotations} {
		if delete(values, "batch.kubernetes.io/controller-uid"); len(values) > 0 {
			delete(values, "controller-uid")
			content[field] = values
		}
	}
	delete(content, "status")
	switch object.GetKind() {
	case "Job":
		unstructured.RemoveNestedField(content, "spec", "selector")
		unstructured.RemoveNestedField(content, "spec", "template", "metadata", "labels")
	case "Service":
		spec := content["spec"].(map[string]any)
		spec["clusterIP"], spec["clusterIPs"] = spec["clusterIP"] == "None", nil
		for _, port := range spec["ports"].([]any) {
			fields := port.(map[string]any)
			fields["nodePort"] = fields["nodePort"] != nil
		}
	}
	o.Objects[fmt.Sprint(object.GetKind(), "/", name)] = content
}

// realSide is an API server with no controllers, so its tools do not wait.
type realSide struct {
	client                dynamic.Interface
	helm, kubectl, folder string
}

func startRealSide(t *testing.T) *realSide {
	helm, err := exec.LookPath("helm")
	if os.Getenv("UPSIM_ENVTEST") != "1" || err != nil {
		t.Skip("this needs a real API server and Helm 4, which `make test` installs")
	}
	programs, err := assets.Find("", os.Stderr)
	check(t, err)
	server, err := plane.Start(programs)
	check(t, err)
	t.Cleanup(func() { check(t, server.Stop()) })
	r := &realSide{helm: helm, kubectl: filepath.Join(programs, "kubectl"), folder: t.TempDir()}
	config := server.Config
	r.client, err = dynamic.NewForConfig(config)
	check(t, err)
	check(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{"test": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"test": {ClientCertificateData: config.CertData, ClientKeyData: config.KeyData}},
		Contexts:  map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}}, CurrentContext: "test",
	}, filepath.Join(r.folder, "kubeconfig")))
	return r
}

func (r *realSide) run(t *testing.T, via scenarios.Via, namespace string, paths []string) (o outcome, words string) {
	ctx := context.Background()
	_, err := r.client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}).Create(ctx,
		&unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": namespace}}}, metav1.CreateOptions{})
	check(t, err)
	apply := func(path string) bool {
		command := exec.Command(r.kubectl, "apply", "-n", namespace, "-f", path, fmt.Sprint("--server-side=", via == scenarios.ViaServerSide))
		if byHelm(via) {
			command = exec.Command(r.helm, "upgrade", "--install", "app", path, "-n", namespace, fmt.Sprint("--server-side=", via == scenarios.ViaHelm))
		}
		command.Env = []string{"KUBECONFIG=" + filepath.Join(r.folder, "kubeconfig"), "HOME=" + r.folder}
		output, err := command.CombinedOutput()
		words = string(output)
		return err == nil
	}
	if o.Installed = apply(paths[0]); !o.Installed {
		return o, words
	}
	o.Upgraded, o.Objects = apply(paths[1]), map[string]map[string]any{}
	for _, kind := range compared {
		resource, _ := meta.UnsafeGuessKindToResource(kind)
		list, err := r.client.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
		check(t, err)
		for i := range list.Items {
			o.add(&list.Items[i])
		}
	}
	return o, words
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
