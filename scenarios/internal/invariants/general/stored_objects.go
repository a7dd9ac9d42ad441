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
			for _, object := range c.View.List(admin.DefinedKind(old), "") {
				if problems := problemsOf(object, current); len(problems) > 0 && len(problemsOf(object, old)) == 0 {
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

// problemsOf names the fields that a definition's storage version would refuse. It gives no values.
func problemsOf(object kube.Object, definition *unstructured.Unstructured) (problems []string) {
	stored, ok := object.(*unstructured.Unstructured)
	if !ok || definition == nil {
		return nil
	}
	versions, _, _ := unstructured.NestedFieldNoCopy(definition.Object, "spec", "versions")
	entries, _ := versions.([]any)
	for _, entry := range entries {
		version, _ := entry.(map[string]any)
		if version["storage"] != true {
			continue
		}
		found, _, _ := unstructured.NestedFieldNoCopy(version, "schema", "openAPIV3Schema")
		content, _ := found.(map[string]any)
		schema, read := customschema.Of(content), stored.DeepCopy().Object
		if _, err := schema.Conform(read); err != nil {
			return []string{"its embedded objects"}
		}
		for _, problem := range schema.Validate(read, nil) {
			if problem.Field != "<nil>" {
				problems = invariants.With(problems, problem.Field+" ("+problem.Type.String()+")")
			}
		}
	}
	slices.Sort(problems)
	return problems
}
