package memory

import (
	"maps"
	"slices"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/internal/memo"
)

const cleanupFinalizer = "customresourcecleanup.apiextensions.k8s.io"

type decodedDefinition struct {
	// body keeps the schemas alive, whose addresses are part of the key.
	body, content map[string]any
	err           error
}

// definitions spares each seed the decoding of the CRDs that all share.
var definitions memo.Table[uint64, decodedDefinition]

func decodeSharedDefinition(body map[string]any) (map[string]any, error) {
	body = maps.Clone(body)
	delete(body, "metadata")
	decoded := definitions.Get(objects.Hash(body), func() decodedDefinition {
		content, err := decodeDefinition(objects.CopyJSON(body).(map[string]any))
		return decodedDefinition{body, content, err}
	})
	return maps.Clone(decoded.content), decoded.err
}

// decodeDefinition takes all of a CRD but its schemas through its Go type.
func decodeDefinition(content map[string]any) (map[string]any, error) {
	var schemas []any
	for _, version := range objects.Maps(content, "spec", "versions") {
		schemas = append(schemas, version["schema"])
		delete(version, "schema")
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := convert.Into(content, &crd); err != nil {
		return nil, err
	}
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(&crd)
	content, err := convert.Content(&crd)
	for i, version := range objects.Maps(content, "spec", "versions") {
		if i < len(schemas) && schemas[i] != nil {
			version["schema"] = schemas[i]
		}
	}
	return content, err
}

// prepareLoose gives an unstructured object the status that the server would.
func prepareLoose(r *backend.Request, next, old kube.Object) {
	if r.Kind == kube.CRDs {
		establish(r, next, old)
	}
}

// establish gives a CRD the status that the server's own controllers would a moment later.
func establish(r *backend.Request, crd, old kube.Object) {
	content, before := objects.Content(crd), objects.Map(objects.Content(old), "status")
	stored := objects.List(before, "storedVersions")
	for _, version := range objects.Maps(content, "spec", "versions") {
		if name := objects.String(version, "name"); version["storage"] == true && !slices.Contains(stored, any(name)) {
			stored = append(slices.Clip(stored), name)
		}
	}
	conditions := objects.List(before, "conditions")
	if conditions == nil {
		condition := func(name, reason, message string) any {
			return map[string]any{
				"type": name, "status": "True", "reason": reason, "message": message, "lastTransitionTime": r.Now.UTC().Format(time.RFC3339),
			}
		}
		conditions = []any{
			condition("NamesAccepted", "NoConflicts", "no conflicts found"),
			condition("Established", "InitialNamesAccepted", "the initial names have been accepted"),
		}
	}
	content["status"] = map[string]any{
		"acceptedNames": objects.Map(content, "spec", "names"), "conditions": conditions, "storedVersions": stored,
	}
}

func validateDefinition(crd, old kube.Object) field.ErrorList {
	var c checker
	content, path := objects.Content(crd), field.NewPath("spec")
	spec := objects.Map(content, "spec")
	group, plural := objects.String(spec, "group"), objects.String(spec, "names", "plural")
	c.check(crd.GetName() == plural+"."+group, field.NewPath("metadata", "name"), crd.GetName(), `must be spec.names.plural+"."+spec.group`)
	c.check(strings.Contains(group, "."), path.Child("group"), group, "should be a domain with at least one dot")
	c.require(objects.String(spec, "names", "kind") != "", path.Child("names", "kind"))
	oneOf(&c, path.Child("scope"), objects.String(spec, "scope"), "Cluster", "Namespaced")
	c.check(spec["preserveUnknownFields"] != true, path.Child("preserveUnknownFields"), true,
		"cannot set to true, set x-kubernetes-preserve-unknown-fields to true in spec.versions[*].schema instead")
	if strings.HasSuffix("."+group, ".k8s.io") || strings.HasSuffix("."+group, ".kubernetes.io") {
		const approval = "api-approved.kubernetes.io"
		c.require(crd.GetAnnotations()[approval] != "", field.NewPath("metadata", "annotations").Key(approval))
	}
	var names []string
	storing := 0
	for i, version := range objects.Maps(spec, "versions") {
		name, at := objects.String(version, "name"), path.Child("versions").Index(i)
		c.label(at.Child("name"), name)
		c.unique(at.Child("name"), &names, name)
		c.require(objects.Map(version, "schema", objects.SchemaKey) != nil, at.Child("schema", objects.SchemaKey))
		if version["storage"] == true {
			storing++
		}
	}
	c.check(storing == 1, path.Child("versions"), names, "must have exactly one version marked as storage version")
	if old == nil {
		return c.problems
	}
	for _, fixed := range [][]string{{"spec", "scope"}, {"spec", "names", "kind"}} {
		value := objects.String(content, fixed...)
		c.check(value == objects.String(objects.Content(old), fixed...), path.Child(fixed[1], fixed[2:]...), value, immutable)
	}
	for i, stored := range objects.List(content, "status", "storedVersions") {
		name, _ := stored.(string)
		c.check(slices.Contains(names, name), field.NewPath("status", "storedVersions").Index(i), name, "missing from spec.versions; "+
			name+" was previously a storage version, and must remain in spec.versions until a storage migration has removed it from status.storedVersions")
	}
	return c.problems
}

func (d *decider) definitionOf(kind *kinds.Kind) kube.Object {
	if !kind.Custom() {
		return nil
	}
	return d.View.Get(kube.CRDs, "", kind.Definition)
}

// reread prunes and defaults a request's stored object by a schema that came
// after it, as the server does on reading it. It returns r if that changes nothing.
func (d *decider) reread(r *backend.Request) (*backend.Request, error) {
	crd := d.definitionOf(r.Served)
	if crd == nil {
		return r, nil
	}
	if order, err := resourceversion.CompareResourceVersion(crd.GetResourceVersion(), r.Before.GetResourceVersion()); err != nil || order < 0 {
		return r, err
	}
	current, err := decode(r.Served, r.Before)
	if err != nil || objects.SameBody(current, r.Before) {
		return r, err
	}
	read := *r
	read.Before = current
	return &read, nil
}

// deleteDefinition deletes a CRD's objects, and the CRD unless finalizers keep any.
func (d *decider) deleteDefinition(r *backend.Request) (changes []kube.Change) {
	if r.Before.GetDeletionTimestamp() != nil {
		return nil
	}
	spec := objects.Map(objects.Content(r.Before), "spec")
	kind := schema.GroupKind{Group: objects.String(spec, "group"), Kind: objects.String(spec, "names", "kind")}
	kept := false
	if versions := d.Kinds.Versions(kind); len(versions) > 0 && versions[0].Definition == r.Name {
		for _, object := range d.View.List(kind, "") {
			next := terminate(&backend.Request{Now: r.Now}, object)
			if kept = kept || next != nil; next != object {
				changes = append(changes, kube.Change{Kind: kind, Old: object, New: next})
			}
		}
	}
	finalizers := r.Before.GetFinalizers()
	if kept {
		finalizers = append(finalizers, cleanupFinalizer)
	}
	if len(finalizers) == 0 {
		return append(changes, changed(r, nil)...)
	}
	next := objects.Shallow(r.Before)
	next.SetDeletionTimestamp(&r.Now)
	next.SetFinalizers(finalizers)
	return append(changes, changed(r, next)...)
}

// remove takes an object out of the store, and with it a deleted CRD that was
// waiting for just that.
func (d *decider) remove(r *backend.Request) []kube.Change {
	crd := d.definitionOf(r.Served)
	if crd == nil || crd.GetDeletionTimestamp() == nil || len(d.View.List(r.Kind, "")) > 1 {
		return changed(r, nil)
	}
	var next kube.Object
	if others := slices.DeleteFunc(crd.GetFinalizers(), func(name string) bool { return name == cleanupFinalizer }); len(others) > 0 {
		next = objects.Shallow(crd)
		next.SetFinalizers(others)
	}
	return append(changed(r, nil), kube.Change{Kind: kube.CRDs, Old: crd, New: next})
}
