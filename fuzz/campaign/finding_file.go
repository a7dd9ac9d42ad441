package campaign

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/fuzz"
	"github.com/upsim/upsim/scenarios"
)

// findingName is the same in whichever shard a run falls. A user's check can be
// called anything, so only letters and digits of it reach the file system.
func findingName(invariant string, run int) string {
	const longest = 60
	words := strings.FieldsFunc(strings.ToLower(invariant), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	name := cmp.Or(strings.Join(words, "-"), "check")
	return fmt.Sprintf("%s-%d", name[:min(len(name), longest)], run)
}

func findingFile(scenario *scenarios.Scenario, failure fuzz.Failure, run int) ([]byte, error) {
	described := *scenario
	described.Name, described.Description, described.Report = findingName(failure.Invariant, run), "Fails "+failure.String(), ""
	return described.Marshal()
}

// asSaved is a scenario without variants as its finding's file will have it.
// Findings are passed around, so that is without the data of Secrets.
func asSaved(scenario *scenarios.Scenario) (*scenarios.Scenario, error) {
	file, err := scenario.Marshal()
	if err != nil {
		return nil, err
	}
	saved, err := scenarios.Parse("finding", file)
	if err != nil {
		return nil, err
	}
	m := masks{}
	m.objects(saved.Cluster.Objects)
	m.changes(saved.Changes)
	for _, release := range saved.Releases {
		for _, name := range slices.Sorted(maps.Keys(release.Files)) {
			m.objects(release.Files[name])
		}
		m.objects(release.Objects)
		m.changes(release.Changes)
	}
	for _, step := range saved.Steps {
		m.objects(step.Apply)
		if step.Patch != nil {
			m.patch(step.Patch.Object, &step.Patch.With)
		}
	}
	return saved, nil
}

// masks numbers the values that it hides, so that Secrets still differ just where they did.
type masks map[string]int

func (m masks) objects(objects []*unstructured.Unstructured) {
	for _, object := range objects {
		if object.GetKind() == "Secret" {
			m.secret(object.Object)
		}
	}
}

func (m masks) changes(changes []scenarios.Change) {
	for i := range changes {
		m.patch(changes[i].Object, &changes[i].Patch)
	}
}

func (m masks) patch(object string, patch *json.RawMessage) {
	var fields map[string]any
	if strings.HasPrefix(object, "Secret/") && json.Unmarshal(*patch, &fields) == nil {
		m.secret(fields)
		// What was decoded can be encoded.
		*patch, _ = json.Marshal(fields)
	}
}

func (m masks) secret(fields map[string]any) {
	unstructured.RemoveNestedField(fields, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	m.values(fields, "stringData", m.mask)
	m.values(fields, "data", func(encoded string) string {
		plain, _ := base64.StdEncoding.DecodeString(encoded)
		return base64.StdEncoding.EncodeToString([]byte(m.mask(string(plain))))
	})
}

func (masks) values(fields map[string]any, name string, mask func(string) string) {
	values, _ := fields[name].(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		// A patch has null to remove a key, and directives that start with $.
		if values[key] != nil && values[key] != "" && !strings.HasPrefix(key, "$") {
			values[key] = mask(fmt.Sprint(values[key]))
		}
	}
}

// mask is JSON, which some types of Secret must hold.
func (m masks) mask(value string) string {
	m[value] = cmp.Or(m[value], len(m)+1)
	if strings.Contains(value, "$VERSION") {
		return fmt.Sprintf(`{"hidden":"%d $VERSION"}`, m[value])
	}
	return fmt.Sprintf(`{"hidden":%d}`, m[value])
}
