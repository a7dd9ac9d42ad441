package conformance_test

import (
	"maps"
	"os"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// edits maps a dotted path to the values that may be put there.
type edits map[string][]any

// material is what requests are built from: testdata/requests.yaml and testdata/pod.yaml.
type material struct {
	Metadata edits     `json:"metadata"`
	Pod      edits     `json:"pod"`
	Kinds    []subject `json:"kinds"`
}

type subject struct {
	Weight        int            `json:"weight"`
	ClusterScoped bool           `json:"clusterScoped"`
	OpenSchema    bool           `json:"openSchema"`
	Pod           string         `json:"pod"`
	Suffix        string         `json:"suffix"`
	Object        map[string]any `json:"object"`
	Edits         edits          `json:"edits"`
	Status        edits          `json:"status"`
}

func testdata(name string) string { return string(must(os.ReadFile("testdata/" + name))) }

func readMaterial() *material {
	m := &material{}
	return must(m, json.Unmarshal(must(yaml.YAMLToJSON([]byte(testdata("requests.yaml")+testdata("pod.yaml")))), m))
}

// podEdits returns the edits to a pod spec, at the place where a kind has one.
func (m *material) podEdits(s subject) edits {
	if s.Pod == "" {
		return nil
	}
	placed := edits{}
	for path, values := range m.Pod {
		placed[s.Pod+"."+path] = values
	}
	return placed
}

func parse(text string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	return must(object, json.Unmarshal(must(yaml.YAMLToJSON([]byte(strings.ReplaceAll(text, "\t", " ")))), &object.Object))
}

// scope is the namespace of a test case.
type scope string

// own returns a copy of a value of the material, with the names of a scope and an object.
func (in scope) own(value any, name string) any {
	var owned any
	text := strings.NewReplacer("SCOPE", string(in), "NAME", name).Replace(string(must(json.Marshal(value))))
	return *must(&owned, json.Unmarshal([]byte(text), &owned))
}

// manifest returns the valid object of a kind.
func (in scope) manifest(s subject, name string) *unstructured.Unstructured {
	namespace := string(in)
	if s.ClusterScoped {
		name, namespace = name+"-"+namespace, ""
	}
	object := &unstructured.Unstructured{Object: in.own(s.Object, name).(map[string]any)}
	object.SetName(name + s.Suffix)
	object.SetNamespace(namespace)
	return object
}

// setAt puts a value at a dotted path, or removes what is there if the value is nil.
func setAt(parent any, path string, value any) {
	key, rest, deeper := strings.Cut(path, ".")
	switch parent := parent.(type) {
	case []any:
		if at, _ := strconv.Atoi(key); at < len(parent) {
			setAt(parent[at], rest, value)
		}
	case map[string]any:
		switch {
		case path == "":
			maps.Copy(parent, value.(map[string]any))
		case !deeper && value == nil:
			delete(parent, key)
		case !deeper:
			parent[key] = value
		default:
			if parent[key] == nil && !strings.HasPrefix(rest, "0") {
				parent[key] = map[string]any{}
			}
			setAt(parent[key], rest, value)
		}
	}
}
