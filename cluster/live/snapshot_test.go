package live

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/cluster/dump"
	"github.com/upsim/upsim/cluster/kube"
)

// pagedCluster serves one node and two pages of pods, and empty lists of all else but OpenShift's kinds.
type pagedCluster struct {
	sync.Mutex
	requests []*http.Request
	// refuse maps a path, or a continue token, to a status.
	refuse map[string]int
}

func (c *pagedCluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.Lock()
	defer c.Unlock()
	c.requests = append(c.requests, r)
	w.Header().Set("Content-Type", "application/json")
	token := r.URL.Query().Get("continue")
	code := max(c.refuse[r.URL.Path], c.refuse[token], c.refuse["*"])
	if strings.Contains(r.URL.Path, "openshift.io") {
		code = http.StatusNotFound
	}
	if code != 0 {
		reason := map[int]string{401: "Unauthorized", 403: "Forbidden", 404: "NotFound", 410: "Expired"}[code]
		w.WriteHeader(code)
		fmt.Fprintf(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","code":%d,"reason":%q,"message":%[2]q}`, code, reason)
		return
	}
	const pod = `{"metadata":{"namespace":"default","name":%q,"managedFields":[{"manager":"kubelet"}],
		"annotations":{"kubectl.kubernetes.io/last-applied-configuration":"{}"}},"spec":{"nodeName":"a","containers":[{"name":"c"}]}}`
	kind, next, items := "Other", "", ""
	switch resource := path.Base(r.URL.Path); {
	case resource == "nodes":
		kind, items = "Node", `{"metadata":{"name":"a"},"status":{"allocatable":{"pods":"9"}}}`
	case resource == "pods" && token == "":
		kind, next, items = "Pod", "second-page", fmt.Sprintf(pod, "one")
	case resource == "pods":
		kind, items = "Pod", fmt.Sprintf(pod, "two")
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
		Expect(out.String()).NotTo(MatchRegexp("managedFields|last-applied|ClusterVersion"))
	})

	It("only gets pages, and never of Secrets", func() {
		take()
		Expect(served.requests).To(HaveEach(And(
			HaveField("Method", http.MethodGet), HaveField("URL.RawQuery", ContainSubstring("limit=500")), HaveField("URL.Path", Not(ContainSubstring("secret"))))))
	})

	It("says that a kind is forbidden, and does not count it as collected", func() {
		served.refuse["/apis/policy/v1/poddisruptionbudgets"] = http.StatusForbidden
		Expect(take().Notes).To(ConsistOf(And(HaveField("Kind", dump.NotChecked), HaveField("Subject", "PodDisruptionBudget"))))
		Expect(warnings.String()).To(HavePrefix("warning: poddisruptionbudgets.policy are left out, since you may not list them"))
	})

	It("falls back to the version that an old cluster serves", func() {
		served.refuse["/apis/policy/v1/poddisruptionbudgets"] = http.StatusNotFound
		Expect(take().Collected(kube.Budgets.GroupKind)).To(BeTrue())
		Expect(served.requests).To(ContainElement(HaveField("URL.Path", "/apis/policy/v1beta1/poddisruptionbudgets")))
	})

	DescribeTable("fails, and leaves nothing that reads as a dump", func(refused string, code int, message string) {
		served.refuse[refused] = code
		Expect(Snapshot(context.Background(), options, out)).To(MatchError(ContainSubstring(message)))
		Expect(dump.Read("-", out)).Error().To(HaveOccurred())
	},
		Entry("when a later page is forbidden", "second-page", http.StatusForbidden, "list pods: Forbidden"),
		Entry("when a later page has expired", "second-page", http.StatusGone, "try again"),
		Entry("when the user is unknown", "*", http.StatusUnauthorized, "list pods: Unauthorized"),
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
