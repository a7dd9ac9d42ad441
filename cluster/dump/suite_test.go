package dump_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/upsim/upsim/cluster/dump"
	"github.com/upsim/upsim/cluster/kube"
)

func TestDump(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "dump")
}

type (
	object = map[string]any
	files  = map[string]string
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(format string, args ...any) (parsed object) {
	must(0, yaml.Unmarshal(fmt.Appendf(nil, format, args...), &parsed))
	return parsed
}

func node(name, labels string) object {
	return parse(`{apiVersion: v1, kind: Node, metadata: {name: %s, resourceVersion: "5", labels: {%s}},
 status: {allocatable: {cpu: 4, pods: 110}, conditions: [{type: Ready, status: "True"}]}}`, name, labels)
}

// pod runs on a node. Its owner is given as apiVersion, kind and name.
func pod(name, node, owner, labels, spec string) object {
	if words := strings.Fields(owner); len(words) == 3 {
		owner = fmt.Sprintf("{apiVersion: %s, kind: %s, name: %s, uid: uid-%[3]s, controller: true}", words[0], words[1], words[2])
	}
	return parse(`{apiVersion: v1, kind: Pod,
 metadata: {namespace: shop, name: %s, resourceVersion: "7", creationTimestamp: "2020-01-01T00:00:00Z", ownerReferences: [%s], labels: {%s}},
 spec: {nodeName: %s, containers: [{name: main, image: "app:1", args: ["a \"]}\\", "b\n- c\nitems:\n"]}], %s},
 status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}`, name, owner, labels, node, spec)
}

func list(items ...object) object { return object{"apiVersion": "v1", "kind": "List", "items": items} }

// typedList is as the API server gives it, with no kind on the items.
func typedList(version, kind string, items ...object) object {
	bare := []object{}
	for _, item := range items {
		item = maps.Clone(item)
		delete(item, "apiVersion")
		delete(item, "kind")
		bare = append(bare, item)
	}
	return object{"apiVersion": version, "kind": kind + "List", "items": bare}
}

func asJSON(value any) string { return string(must(json.MarshalIndent(value, "", "    "))) + "\n" }
func asYAML(value any) string { return string(must(yaml.Marshal(value))) }

func readText(text string) (*dump.Dump, error) { return dump.Read("-", strings.NewReader(text)) }

func read(items ...object) *dump.Dump {
	GinkgoHelper()
	d, err := readText(asJSON(list(items...)))
	Expect(err).NotTo(HaveOccurred())
	return d
}

func readFolder(all files) (*dump.Dump, error) {
	fsys := fstest.MapFS{}
	for name, text := range all {
		fsys["d/"+name] = &fstest.MapFile{Data: []byte(text)}
	}
	return dump.ReadFS(fsys, "d")
}

func gzipped(text string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	must(writer.Write([]byte(text)))
	must(0, writer.Close())
	return out.String()
}

func tarred(all files) string {
	var out bytes.Buffer
	writer := tar.NewWriter(&out)
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(all))) {
		must(0, writer.WriteHeader(&tar.Header{Name: name, Size: int64(len(all[name]))}))
		must(writer.Write([]byte(all[name])))
	}
	must(0, writer.Close())
	return out.String()
}

func zipped(all files) string {
	var out bytes.Buffer
	writer := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		must(must(writer.Create(name)).Write([]byte(all[name])))
	}
	must(0, writer.Close())
	return out.String()
}

func keys(d *dump.Dump) (found []string) {
	for _, object := range d.Objects {
		found = append(found, kube.KeyOf(object).String())
	}
	return found
}

func find[T kube.Object](d *dump.Dump, kind kube.Typed[T], name string) T {
	GinkgoHelper()
	i := slices.IndexFunc(d.Objects, func(object kube.Object) bool {
		return kube.KindOf(object) == kind.GroupKind && object.GetName() == name
	})
	Expect(i).To(BeNumerically(">=", 0), "no %s %s among %v", kind.Kind, name, keys(d))
	return d.Objects[i].(T)
}

func subjects(d *dump.Dump, kind string) (found []string) {
	for _, note := range d.Notes {
		if note.Kind == kind {
			found = append(found, note.Subject)
		}
	}
	return found
}
