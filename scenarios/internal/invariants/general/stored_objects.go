package general

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/customschema"
	"github.com/upsim/upsim/scenarios/internal/admin"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

// storedObjects warns of the custom resources that a changed schema leaves invalid.
// The server takes such a schema, and refuses a later write to what is wrong.
func storedObjects(c *invariants.Checker) {
	var changed []kube.Change
	c.Watch(kube.CRDs, func(change kube.Change) {
		known := slices.ContainsFunc(changed, func(first kube.Change) bool { return first.Old.GetName() == change.Latest().GetName() })
		if change.Old != nil && change.New != nil && change.Old.GetGeneration() != change.New.GetGeneration() && !known {
			changed = append(changed, change)
		}
	})
	c.AtEnd(func() {
		for _, change := range changed {
			old := change.Old.(*unstructured.Unstructured)
			current, _ := c.View.Get(kube.CRDs, "", old.GetName()).(*unstructured.Unstructured)
			stored := c.View.List(admin.DefinedKind(old), "")
			if len(stored) == 0 {
				continue // which saves compiling its schemas
			}
			before, after := storageSchema(old), storageSchema(current)
			if before == after {
				continue
			}
			for _, object := range stored {
				if problems := problemsOf(object, after); len(problems) > 0 && len(problemsOf(object, before)) == 0 {
					c.Report(invariants.Finding{
						Kind: invariants.InvalidObject, Warning: true, Subject: kube.KeyOf(object).String(), Causes: []sim.EventID{change.Event},
						Message: "is stored, and invalid under the new schema of " + old.GetName() + ": " + invariants.Listed(problems),
						Advice:  "Migrate the object before the schema changes, or make the change in a new API version.",
					})
				}
			}
		}
	})
}

func storageSchema(definition *unstructured.Unstructured) *customschema.Schema {
	if definition == nil {
		return nil
	}
	versions, _, _ := unstructured.NestedFieldNoCopy(definition.Object, "spec", "versions")
	entries, _ := versions.([]any)
	for _, entry := range entries {
		if version, _ := entry.(map[string]any); version["storage"] == true {
			found, _, _ := unstructured.NestedFieldNoCopy(version, "schema", "openAPIV3Schema")
			content, _ := found.(map[string]any)
			return customschema.Of(content)
		}
	}
	return nil
}

// problemsOf names the fields that a schema would refuse. It gives no values.
func problemsOf(object kube.Object, schema *customschema.Schema) (problems []string) {
	stored, ok := object.(*unstructured.Unstructured)
	if !ok {
		return nil
	}
	read := stored.Object
	if !schema.Conforms(read) {
		read = stored.DeepCopy().Object
		if _, err := schema.Conform(read); err != nil {
			return []string{"its embedded objects"}
		}
	}
	for _, problem := range schema.Validate(read, nil) {
		if problem.Field != "<nil>" {
			problems = invariants.With(problems, problem.Field+" ("+problem.Type.String()+")")
		}
	}
	slices.Sort(problems)
	return problems
}
