package dump_test

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/upsim/upsim/cluster/dump"
	"github.com/upsim/upsim/cluster/kube"
)

var (
	nodeA  = node("a", "")
	web1   = pod("web-1", "a", "", "app: web", "")
	web2   = pod("web-2", "a", "", "app: web", "")
	budget = parse("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {namespace: shop, name: web}, spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}")
	whole  = list(nodeA, budget, web1, web2)

	logs = "==== START logs for container main of pod shop/web-1 ====\n" + asJSON(node("logged", "")) + "---\n{ no newline==== END logs for container main of pod shop/web-1 ====\n"

	mustGather = files{
		"timestamp":         "2020-01-01",
		"event-filter.html": asJSON(node("embedded", "")),
		"x/cluster-scoped-resources/core/nodes/a.yaml":            "---\n" + asYAML(nodeA),
		"x/cluster-scoped-resources/core/nodes/._a.yaml":          "\x00\x05\x16\x07",
		"x/namespaces/shop/core/pods.yaml":                        asYAML(typedList("v1", "Pod", web1, web2)),
		"x/namespaces/shop/core/secrets.yaml":                     asYAML(typedList("v1", "Secret", parse("{metadata: {name: s}, data: {k: not base64}}"))),
		"x/namespaces/shop/core/events.yaml":                      asYAML(list(parse("{apiVersion: v1, kind: Event, metadata: {name: e}}"))),
		"x/namespaces/shop/policy/poddisruptionbudgets.yaml":      asYAML(list(budget)),
		"x/namespaces/shop/pods/web-1/web-1.yaml":                 asYAML(web1),
		"x/namespaces/shop/pods/web-1/main/main/logs/current.log": asJSON(node("logged", "")),
		"x/etcd_info/health.json":                                 `[{"health": true`,
		"x/etcd_info/empty.json":                                  "",
		"x/kubelet.yaml":                                          "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: 250\n",
		"x/monitoring/alerts.json":                                `{"kind": "x", "items": [{"metadata": 1}, "text"]}`,
	}
)

var _ = Describe("Reading", func() {
	DescribeTable("gives the result of a clean file for", func(text string) {
		Expect(readText(text)).To(And(HaveField("Objects", BeComparableTo(read(nodeA, budget, web1, web2).Objects)), HaveField("Notes", read(nodeA, budget, web1, web2).Notes)))
	},
		Entry("a YAML list", asYAML(whole)),
		Entry("an indented YAML list with comments", regexp.MustCompile(`(?m)^[- ]`).ReplaceAllString(strings.Replace(asYAML(whole), "items:\n", "items: # all\n\n# first\n", 1), "  $0")),
		Entry("JSON on one line", string(must(json.Marshal(whole)))),
		Entry("a JSON array", asJSON(whole["items"])),
		Entry("what jq leaves", asJSON(object{"items": whole["items"]})),
		Entry("YAML in flow style", "---\n"+strings.NewReplacer(`"apiVersion":`, "apiVersion:", `"kind":`, "kind:").Replace(asJSON(whole))),
		Entry("many documents", "# saved\n---\n"+asYAML(nodeA)+"---\n---\n"+asYAML(budget)+"...\n--- # next\n"+asJSON(web1)+"---\n"+asYAML(web2)),
		Entry("lists appended to one file", asYAML(list(nodeA, budget))+"Warning: old: very\n"+asYAML(typedList("v1", "Pod", web1))+"\ufeff"+asYAML(list(web2))),
		Entry("aliases between items", strings.Replace(strings.Replace(asYAML(whole), "    labels:\n      app: web\n", "    labels: &web\n      app: web\n", 1), "    labels:\n      app: web\n", "    labels: *web\n", 1)),
		Entry("CRLF and UTF-16", must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(asYAML(whole), "\n", "\r\n")))),
		Entry("a bare sequence", asYAML(whole["items"])),
		Entry("a byte order mark", "\ufeff"+asJSON(whole)),
		Entry("an old API version", strings.Replace(asJSON(whole), "policy/v1", "policy/v1beta1", 1)),
		Entry("cluster-info dump", asJSON(typedList("v1", "Node", nodeA))+asJSON(typedList("v1", "Pod", web1, web2))+logs+asJSON(budget)+"Cluster info dumped to standard output\n"),
		Entry("cluster-info dump in YAML", asYAML(typedList("v1", "Node", nodeA))+"---\n"+asYAML(typedList("v1", "Pod", web1, web2))+logs+"---\n"+asYAML(budget)),
		Entry("gzip", gzipped(asJSON(whole))),
		Entry("a tar", tarred(mustGather)),
		Entry("a tar.gz", gzipped(tarred(mustGather))),
		Entry("a zip", zipped(mustGather)),
		Entry("paths that leave the archive", tarred(files{"../../a.yaml": asYAML(list(nodeA, budget)), "/b.json": asJSON(list(web1, web2))})),
		Entry("files of other names", zipped(files{"nodes.txt": asYAML(nodeA), "budgets": asJSON(budget), "pods.JSON.gz": gzipped(asJSON(list(web1, web2)))})),
		Entry("an older support bundle", zipped(files{
			"b/cluster-resources/nodes.json":                       asJSON(typedList("v1", "Node", nodeA)["items"]),
			"b/cluster-resources/pods/shop.json":                   asJSON(typedList("v1", "Pod", web1, web2)["items"]),
			"b/cluster-resources/pods/default.json":                "[]",
			"b/cluster-resources/pod-disruption-budgets/shop.json": asJSON([]object{budget}),
			"b/cluster-resources/events-errors.json":               `{"secret": "forbidden"}`,
		})),
	)

	It("reads a folder through a link, and an archive by its path", func() {
		root := GinkgoT().TempDir()
		for _, folder := range []string{"dump", "elsewhere"} {
			Expect(os.Mkdir(filepath.Join(root, folder), 0o700)).To(Succeed())
		}
		Expect(os.WriteFile(filepath.Join(root, "elsewhere", "all.yaml"), []byte(asYAML(whole)), 0o600)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(root, "dump", "old.zip"), []byte(zipped(mustGather)), 0o600)).To(Succeed())
		Expect(os.Symlink("../elsewhere", filepath.Join(root, "dump", "link"))).To(Succeed())
		Expect(os.Symlink(".", filepath.Join(root, "dump", "loop"))).To(Succeed())
		folder := must(dump.Read(filepath.Join(root, "dump"), nil))
		Expect(keys(folder)).To(Equal(keys(must(dump.Read(filepath.Join(root, "dump", "old.zip"), nil)))))
		Expect(folder.Notes).To(ContainElement(HaveField("Message", ContainSubstring("were not opened: loop/old.zip, old.zip"))))
	})

	It("keeps the newer copy of an object, then the fuller", func() {
		newer, thinner := pod("web-1", "b", "", "", ""), pod("web-1", "a", "", "", "")
		newer["metadata"].(object)["resourceVersion"] = "10"
		Expect(find(read(newer, web1), kube.Pods, "web-1").Spec.NodeName).To(Equal("b"))
		Expect(find(read(web1, thinner), kube.Pods, "web-1").Labels).To(HaveKey("app"))
		Expect(find(read(thinner, web1), kube.Pods, "web-1").Labels).To(HaveKey("app"))
	})

	It("keeps no Secret or redacted address", func() {
		d := read(parse("{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {k: unwanted}}"), parse(`{apiVersion: v1, kind: Service,
 metadata: {name: s, uid: s}, spec: {clusterIP: unwanted}}`))
		Expect(keys(d)).To(Equal([]string{"Service/default/s"}))
		Expect(asJSON(d.Objects)).NotTo(ContainSubstring("unwanted"))
	})

	DescribeTable("never takes a truncated file for a smaller cluster", func(text string, whole int) {
		for cut := range whole {
			_, err := readFolder(files{"node.yaml": asYAML(nodeA), "pods.yaml": text[:cut]})
			Expect(err).To(MatchError(HavePrefix("d/pods.yaml")), "cut to:\n%s", text[:cut])
		}
	},
		Entry("JSON", asJSON(whole), len(asJSON(whole))-1),
		Entry("a YAML list", asYAML(whole), len(asYAML(whole))-1),
		Entry("a typed YAML list", asYAML(typedList("v1", "Pod", web1)), len(asYAML(typedList("v1", "Pod", web1)))-1),
		Entry("one YAML object", asYAML(web1), len(asYAML(web1))-1),
	)

	DescribeTable("names the file and the cause", func(all files, message string) {
		Expect(readFolder(all)).Error().To(MatchError(MatchRegexp(message)))
	},
		Entry("no objects", files{"a.yaml": asYAML(list()), "b.log": "x"}, "^d: the dump has no objects"),
		Entry("only an archive", files{"a.tar.gz": "x"}, "^d: .*give one of them: a.tar.gz"),
		Entry("broken YAML in a later item", files{"a.yaml": "kind: List\nitems:\n- " + string(must(json.Marshal(nodeA))) + "\n- a: b\n  c: d: e\n"}, "^d/a.yaml:5: broken YAML"),
		Entry("broken JSON in a later item", files{"a.json": "{\"items\": [\n" + string(must(json.Marshal(nodeA))) + ",\n{\"a\": 1\n \"b\": 2}]}"}, "^d/a.json:4: broken JSON"),
		Entry("a field of the wrong type", files{"a.json": asJSON(list(pod("p", "a", "", "", "hostNetwork: 1")))}, `^d/a.json:4: Pod "p": spec.hostNetwork has the wrong type`),
		Entry("tabs in YAML", files{"a.yaml": "kind: List\nitems:\n- apiVersion: v1\n\tkind: Node\n"}, "^d/a.yaml:4: .*not tabs"),
		Entry("a misspelt kind", files{"a.yaml": strings.Replace(asYAML(whole), "kind: Pod\n", "kind: POD\n", 1)}, `^d/a.yaml:\d+: no current API server has the kind "POD"`),
		Entry("text among objects", files{"a.yaml": asYAML(nodeA) + "---\nError from server\n"}, `^d/a.yaml:\d+: found text`),
		Entry("UTF-16 with no mark", files{"a.yaml": asYAML(nodeA), "b.txt": must(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String(asYAML(budget)))}, "^d/b.txt:1: .*save it as UTF-8"),
		Entry("UTF-32", files{"a.yaml": asYAML(nodeA), "b.json": must(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM).NewEncoder().String(asJSON(budget)))}, "^d/b.json:1: .*save it as UTF-8"),
		Entry("a log that does not end", files{"a.json": asJSON(nodeA) + logs[:80]}, "truncated"),
		Entry("the first of two faults", files{"a.json": asJSON(whole)[:900], "b.json": `{"kind"`}, "^d/a.json"),
	)

	DescribeTable("refuses a truncated archive", func(archive string) {
		Expect(readText(archive[:len(archive)-5])).Error().To(MatchError(HavePrefix("standard input: the archive is truncated")))
	}, Entry("tar.gz", gzipped(tarred(mustGather))), Entry("zip", zipped(mustGather)), Entry("gzip", gzipped(asJSON(whole))))
})

// repeated reads as many copies of a text, each with its own number.
func repeated(format string, count int) io.Reader {
	var text bytes.Buffer
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return &text
}

var _ = Describe("A limit is named when a dump has", func() {
	const workload = `{apiVersion: apps/v1, kind: %s, metadata: {name: w%d, uid: w%[2]d}, spec: {replicas: %d, template: {spec: {containers: [{name: c}]}}}}`

	It("too many nodes", func() {
		const node = `{"apiVersion":"v1","kind":"Node","metadata":{"name":"n%d"}}`
		Expect(dump.Read("-", repeated(node, 10_000))).To(HaveField("Objects", HaveLen(10_000)))
		Expect(dump.Read("-", repeated(node, 10_001))).Error().To(MatchError(ContainSubstring("limit of 10,000")))
	})

	It("too many pods", func() {
		Expect(dump.Read("-", repeated("---\nkind: Pod\nmetadata: {name: p%d}\n", 500_001))).Error().To(MatchError(ContainSubstring("limit of 500,000")))
	})

	It("too many replicas", func() {
		Expect(readText(asYAML(parse(workload, "Deployment", 1, 2_000_000_000)))).Error().To(MatchError(HaveSuffix("limit is 500,000; Deployment/default/w1 asks for 2000000000")))
		Expect(readText(asYAML(list(parse(workload, "Deployment", 1, 250_000), parse(workload, "StatefulSet", 2, 250_001))))).Error().To(MatchError(ContainSubstring("500001 pods")))
	})

	It("but not for replicas that a Deployment and its ReplicaSet both ask for", func() {
		set := parse(workload, "ReplicaSet", 2, 300_000)
		set["metadata"].(object)["ownerReferences"] = []object{parse("{apiVersion: apps/v1, kind: Deployment, name: w1, controller: true}")}
		Expect(read(parse(workload, "Deployment", 1, 300_000), set).Objects).To(HaveLen(2))
	})

	It("too many bytes, before they are unpacked", func() {
		var archive bytes.Buffer
		Expect(tar.NewWriter(&archive).WriteHeader(&tar.Header{Name: "a.log", Size: 5 << 30})).To(Succeed())
		Expect(dump.Read("-", &archive)).Error().To(MatchError(ContainSubstring("limit of 4 GiB")))
	})

	It("too large an object", func() {
		Expect(readText("a: " + strings.Repeat("x", 64<<20))).Error().To(MatchError(ContainSubstring("limit of 64 MiB")))
	})

	It("too many values in a small archive", func() {
		archive := zipped(files{"pods.yaml": "kind: List\nitems: [" + strings.Repeat("a,", 3_100_000) + "]"})
		Expect(readText(archive)).Error().To(MatchError(ContainSubstring("limit of 3,000,000")))
	})

	It("too deep a nesting", func() {
		Expect(readText(`{"items":[{"a":` + strings.Repeat("[", 1000))).Error().To(MatchError(ContainSubstring("nesting is deeper than the limit")))
	})
})

func FuzzRead(f *testing.F) {
	owned := list(nodeA, pod("a-1-x", "a", "apps/v1 ReplicaSet a-1", "app: a, pod-template-hash: '1'", ""), pod("d", "b", "apps/v1 DaemonSet d", "", ""),
		pod("s-0", "a", "apps/v1 StatefulSet s", "", "volumes: [{name: v, persistentVolumeClaim: {claimName: v-s-0}}]"), parse("{apiVersion: a.b/v1, kind: K, metadata: {name: k}}"))
	for _, seed := range []string{asJSON(owned), asYAML(owned), asYAML(typedList("v1", "Pod", web1)) + logs, tarred(files{"a.yaml": asYAML(nodeA)})} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := readText(text)
		if err != nil && !strings.HasPrefix(err.Error(), "standard input") {
			t.Fatalf("the error does not name the input: %v", err)
		}
		for i := 0; err == nil && i < len(d.Objects); i++ {
			if object := d.Objects[i]; object.GetName() == "" || object.GetUID() == "" {
				t.Fatalf("kept an object with no name or UID: %v", object)
			}
		}
	})
}

func BenchmarkRead150000Pods(b *testing.B) {
	const (
		nodes, pods = 5_000, 150_000
		spec        = `serviceAccountName: app, tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300},
 {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}], volumes: [{name: kube-api-access-x, projected: {sources: [
 {serviceAccountToken: {path: token}}, {configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}}]}}]`
	)
	text := bytes.NewBufferString(`{"apiVersion": "v1", "kind": "List", "items": [`)
	oneNode, onePod := asJSON(node("NODE", "")), asJSON(pod("POD", "NODE", "apps/v1 ReplicaSet APP-1", "app: APP, pod-template-hash: '1'", spec))
	for i := range pods {
		named := strings.NewReplacer("NODE", fmt.Sprint("node-", i%nodes), "POD", fmt.Sprint("pod-", i), "APP", fmt.Sprint("app-", i/10))
		if i < nodes {
			text.WriteString(named.Replace(oneNode) + ",")
		}
		text.WriteString(named.Replace(onePod) + ",")
	}
	text.WriteString(asJSON(budget) + "]}")
	b.SetBytes(int64(text.Len()))
	b.ReportAllocs()
	for b.Loop() {
		must(dump.Read("-", bytes.NewReader(text.Bytes())))
	}
}
