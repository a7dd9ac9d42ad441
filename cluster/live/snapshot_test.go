package live

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/upsim/upsim/cluster/dump"
	"github.com/upsim/upsim/cluster/kube"
)

// pagedKinds is what a pagedCluster has, by group and version. Its budgets are as old as 1.20.
var pagedKinds = map[string]string{
	"v1": "Pod Node ConfigMap Secret", "policy/v1": "Eviction", "policy/v1beta1": "PodDisruptionBudget", "apps/v1": "Deployment",
	"rbac.authorization.k8s.io/v1": "Role", "karpenter.sh/v1": "NodePool", "db.example/v1": "Database Password",
}

// discoveryAt returns the answer to a request for the server's version or kinds.
func discoveryAt(at string) (answer any) {
	kinds, isVersion := pagedKinds[strings.TrimPrefix(strings.TrimPrefix(at, "/apis/"), "/api/")]
	switch {
	case at == "/version":
		return version.Info{GitVersion: "v1.20.7"}
	case at == "/api":
		return metav1.APIVersions{Versions: []string{"v1"}}
	case at == "/apis":
		var groups []metav1.APIGroup
		for _, name := range slices.Sorted(maps.Keys(pagedKinds)) {
			if group, version, found := strings.Cut(name, "/"); found {
				groups = append(groups, metav1.APIGroup{Name: group, Versions: []metav1.GroupVersionForDiscovery{{GroupVersion: name, Version: version}}})
			}
		}
		return metav1.APIGroupList{Groups: groups}
	case isVersion:
		var list metav1.APIResourceList
		for kind := range strings.FieldsSeq(kinds) {
			list.APIResources = append(list.APIResources, metav1.APIResource{Name: strings.ToLower(kind) + "s", Kind: kind})
		}
		return list
	}
	return nil
}

// pagedCluster serves one node and two pages of pods, and empty lists of its other kinds.
type pagedCluster struct {
	sync.Mutex
	requests []*http.Request
	// refuse maps a path, or a continue token, to a status.
	refuse map[string]int
}

func (c *pagedCluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.Lock()
	defer c.Unlock()
	w.Header().Set("Content-Type", "application/json")
	if answer := discoveryAt(r.URL.Path); answer != nil && c.refuse[r.URL.Path] == 0 {
		_ = json.NewEncoder(w).Encode(answer) // the client will tell
		return
	}
	c.requests = append(c.requests, r)
	token := r.URL.Query().Get("continue")
	code := max(c.refuse[r.URL.Path], c.refuse[token], c.refuse["*"])
	if code != 0 {
		reason := map[int]string{401: "Unauthorized", 403: "Forbidden", 404: "NotFound", 410: "Expired", 503: "ServiceUnavailable"}[code]
		w.WriteHeader(code)
		fmt.Fprintf(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","code":%d,"reason":%q,"message":%[2]q}`, code, reason)
		return
	}
	const pod = `{"metadata":{"namespace":"default","name":%q,"resourceVersion":"1","managedFields":[{"manager":"kubelet"}],"ownerReferences":[%s],
		"annotations":{"kubectl.kubernetes.io/last-applied-configuration":"{}"}},"spec":{"nodeName":"a","containers":[{"name":"c"}]}}`
	kind, next, items := "Other", "", ""
	switch resource := path.Base(r.URL.Path); {
	case resource == "nodes":
		kind, items = "Node", `{"metadata":{"name":"a"},"status":{"allocatable":{"pods":"9"}}}`
	case resource == "pods" && token == "":
		kind, next, items = "Pod", "second-page", fmt.Sprintf(pod, "one", "")
	case resource == "pods":
		kind, items = "Pod", fmt.Sprintf(pod, "two", `{"apiVersion":"db.example/v1","kind":"Database","name":"db","uid":"1","controller":true}`)
	}
	fmt.Fprintf(w, `{"apiVersion":"v1","kind":"%sList","metadata":{"continue":%q},"items":[%s]}`, kind, next, items)
}

var _ = Describe("Snapshot", func() {
	var (
		served        *pagedCluster
		server        *httptest.Server
		options       SnapshotOptions
		out, warnings *bytes.Buffer
	)
	BeforeEach(func() {
		served, out, warnings = &pagedCluster{refuse: map[string]int{}}, &bytes.Buffer{}, &bytes.Buffer{}
		server = httptest.NewServer(served)
		DeferCleanup(server.Close)
		options = SnapshotOptions{Kubeconfig: filepath.Join(GinkgoT().TempDir(), "config"), Context: "test", Warnings: warnings}
		Expect(os.WriteFile(options.Kubeconfig, fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Config",
			"clusters":[{"name":"test","cluster":{"server":%q}}],"contexts":[{"name":"test","context":{"cluster":"test"}}]}`, server.URL), 0o600)).To(Succeed())
	})
	take := func() *dump.Dump {
		GinkgoHelper()
		Expect(Snapshot(context.Background(), options, out)).To(Succeed())
		read, err := dump.Read("-", bytes.NewReader(out.Bytes()))
		Expect(err).NotTo(HaveOccurred())
		return read
	}

	It("writes every page as a dump that shows which kinds had no objects", func() {
		read := take()
		Expect(read.Objects).To(HaveExactElements(HaveField("GetName()", "a"), HaveField("GetName()", "one"), HaveField("GetName()", "two")))
		Expect(read.Collected(kube.Budgets.GroupKind)).To(BeTrue())
		Expect(read.Collected(kube.ConfigMaps.GroupKind)).To(BeFalse())
		Expect(read.Notes).To(BeEmpty())
		Expect(warnings.String()).To(BeEmpty())
		Expect(read.Missing).To(BeEmpty())
		Expect(read.ServerVersion).To(Equal("v1.20.7"))
	})

	It("keeps who applied what, but for what a controller made", func() {
		read := take()
		Expect(read.Objects[1].GetManagedFields()).To(ConsistOf(HaveField("Manager", "kubelet")))
		Expect(read.Objects[1].GetAnnotations()).To(HaveKey(corev1.LastAppliedConfigAnnotation))
		Expect(strings.Count(out.String(), "managedFields")).To(Equal(1))
	})

	It("lists the custom kinds that it knows or that own pods, and no others", func() {
		read := take()
		Expect(read.Collected(schema.GroupKind{Group: "karpenter.sh", Kind: "NodePool"})).To(BeTrue())
		Expect(read.Collected(schema.GroupKind{Group: "db.example", Kind: "Database"})).To(BeTrue())
		Expect(served.requests).NotTo(ContainElement(HaveField("URL.Path", MatchRegexp("passwords|openshift.io"))))
	})

	It("only gets pages, and never of Secrets", func() {
		take()
		Expect(served.requests).To(HaveEach(And(
			HaveField("Method", http.MethodGet), HaveField("URL.RawQuery", ContainSubstring("limit=500")), HaveField("URL.Path", Not(ContainSubstring("secret"))))))
	})

	DescribeTable("records a list that is refused", func(path string, code int, kind, note, warning string) {
		served.refuse[path] = code
		read := take()
		Expect(read.Missing).To(ConsistOf(HaveField("Kind.Kind", kind)))
		Expect(read.Notes).To(ConsistOf(And(HaveField("Kind", note), HaveField("Subject", kind))))
		Expect(warnings.String()).To(HavePrefix("warning: " + warning))
	},
		Entry(nil, "/apis/policy/v1beta1/poddisruptionbudgets", 403, "PodDisruptionBudget", dump.NotChecked, "poddisruptionbudgets.policy are left out, since you may not"),
		Entry(nil, "/apis/apps/v1/deployments", 403, "Deployment", dump.NotChecked, "deployments.apps are left out"),
		Entry(nil, "/apis/rbac.authorization.k8s.io/v1/roles", 403, "Role", dump.Input, "roles.rbac.authorization.k8s.io are left out"),
		Entry(nil, "/apis/karpenter.sh/v1", 503, "NodePool", dump.NotChecked, "NodePool.karpenter.sh are left out, since the server cannot"),
	)

	DescribeTable("fails, and leaves nothing that reads as a dump", func(refused string, code int, message string) {
		served.refuse[refused] = code
		Expect(Snapshot(context.Background(), options, out)).To(MatchError(ContainSubstring(message)))
		Expect(dump.Read("-", out)).Error().To(HaveOccurred())
	},
		Entry("when a later page is forbidden", "second-page", http.StatusForbidden, "list pods: Forbidden"),
		Entry("when a later page has expired", "second-page", http.StatusGone, "try again"),
		Entry("when the user is unknown", "/api", http.StatusUnauthorized, "provide credentials"),
		Entry("when everything is forbidden", "*", http.StatusForbidden, "the cluster gave no objects"),
	)

	It("names a context that the kubeconfig lacks", func() {
		options.Context = "other"
		Expect(Snapshot(context.Background(), options, out)).To(MatchError(ContainSubstring("other")))
	})

	DescribeTable("has a transport that refuses", func(method, path string) {
		request, err := http.NewRequest(method, server.URL+path, nil)
		Expect(err).NotTo(HaveOccurred())
		Expect(readOnlyTransport{server.Client().Transport}.RoundTrip(request)).Error().To(MatchError(ContainSubstring("only reads")))
		Expect(served.requests).To(BeEmpty())
	},
		Entry("a write", http.MethodDelete, "/api/v1/nodes/a"),
		Entry("a read of Secrets", http.MethodGet, "/api/v1/namespaces/default/secrets"),
	)
})
