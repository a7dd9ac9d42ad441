package clients

import (
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/internal/patches"
	"github.com/upsim/upsim/cluster/internal/versions"
	"github.com/upsim/upsim/cluster/kube"
)

// InVersion shows a stored object in the version that was asked for.
func (g *Gateway) InVersion(kind *kinds.Kind, object kube.Object) (kube.Object, error) {
	if object == nil || object.GetObjectKind().GroupVersionKind() == kind.GroupVersionKind {
		return object, nil
	}
	if !kind.Custom() {
		return versions.Convert(object, kind.GroupVersionKind)
	}
	if err := g.Session.Convertible(kind, object); err != nil {
		return nil, err
	}
	object = objects.Shallow(object)
	object.GetObjectKind().SetGroupVersionKind(kind.GroupVersionKind)
	return object, nil
}

// inStoredVersion rewrites a write to a built-in kind, if its object is stored in another version.
func (g *Gateway) inStoredVersion(asked *kinds.Kind, c Call) (stored *kinds.Kind, _ Call, err error) {
	stored = asked.Storage()
	if asked.Custom() || stored == asked && len(g.Session.Kinds().Versions(asked.GroupKind())) == 1 {
		return asked, c, nil
	}
	before := g.Session.View().Get(stored.GroupKind(), c.Namespace, c.Name)
	if before != nil {
		if stored, err = g.Session.Kinds().ByKind(before.GetObjectKind().GroupVersionKind()); err != nil {
			return nil, c, err
		}
	}
	if stored == asked {
		return asked, c, nil
	}
	body, _ := c.Body.(kube.Object)
	switch {
	case body != nil && (c.Subresource == "" || c.Subresource == "status"):
		body = objects.Shallow(body)
		body.GetObjectKind().SetGroupVersionKind(asked.GroupVersionKind)
		c.Body, err = versions.Convert(body, stored.GroupVersionKind)
	case c.PatchType == types.ApplyYAMLPatchType:
		c.Patch, err = convertApplied(c.Patch, stored)
	case c.Verb == kube.Patch && before != nil:
		c.Body, err = patchedIn(asked, stored, before, c)
		c.Verb, c.Patch, c.PatchType = kube.Update, nil, ""
	}
	return stored, c, err
}

func convertApplied(patch []byte, to *kinds.Kind) ([]byte, error) {
	configuration := &unstructured.Unstructured{}
	if err := yaml.Unmarshal(patch, configuration); err != nil {
		return nil, apierrors.NewBadRequest("error decoding patch: " + err.Error())
	}
	converted, err := versions.Convert(configuration, to.GroupVersionKind)
	if err != nil {
		return nil, err
	}
	return converted.MarshalJSON()
}

// patchedIn applies a patch in the version that it was written for.
func patchedIn(asked, stored *kinds.Kind, before kube.Object, c Call) (kube.Object, error) {
	shown, err := versions.Convert(before, asked.GroupVersionKind)
	if err != nil {
		return nil, err
	}
	if shown.Object, err = patches.Apply(asked, shown, c.PatchType, c.Patch); err != nil {
		return nil, err
	}
	return versions.Convert(shown, stored.GroupVersionKind)
}
