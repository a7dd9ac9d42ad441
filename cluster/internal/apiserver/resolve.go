package apiserver

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/internal/backend"
	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
)

// resolve finds what a request is about, and checks that it makes sense.
func (s *Server) resolve(r *backend.Request) (err error) {
	wanted := r.Kind.WithVersion(r.Version)
	if r.Object != nil {
		if own := r.Object.GetObjectKind().GroupVersionKind(); r.Kind.Empty() || own.GroupKind() == r.Kind {
			wanted, r.Kind = own, own.GroupKind()
		} else if own.Kind != "" {
			return apierrors.NewBadRequest(fmt.Sprintf("a %s was sent as a %s", own.GroupKind(), r.Kind))
		}
		r.Namespace, r.Name = cmp.Or(r.Namespace, r.Object.GetNamespace()), cmp.Or(r.Name, r.Object.GetName())
	}
	if r.Kind.Kind == "" {
		return apierrors.NewBadRequest("the request names no kind")
	}
	if r.Served, err = s.kinds.ByKind(wanted); err != nil {
		return err
	}
	if !r.Served.Is(kinds.Namespaced) {
		r.Namespace = ""
	} else if r.Namespace == "" {
		return apierrors.NewBadRequest(fmt.Sprintf("a %s needs a namespace", r.Kind.Kind))
	}
	r.Before = s.view.Get(r.Kind, r.Namespace, r.Name)
	if err := checkVerb(r); err != nil {
		return err
	}
	if err := checkFields(r); err != nil || r.Object == nil {
		return err
	}
	return s.resolveObject(r)
}

func checkVerb(r *backend.Request) error {
	supported, needsObject := true, false
	switch r.Verb {
	case kube.Create, kube.Update, kube.Restore:
		needsObject = true
	case kube.UpdateStatus, kube.PatchStatus:
		supported, needsObject = r.Served.Is(kinds.Status), r.Verb == kube.UpdateStatus
	case kube.Finalize:
		supported, needsObject = r.Kind == kube.Namespaces.GroupKind, true
	case kube.Evict, kube.Bind:
		supported = r.Kind == kube.Pods.GroupKind
	case kube.Patch, kube.Delete:
	default:
		return apierrors.NewMethodNotSupported(r.Served.GroupResource(), string(r.Verb))
	}
	switch {
	case !supported:
		return apierrors.NewNotFound(r.Served.GroupResource(), r.Name)
	case needsObject && r.Object == nil:
		return apierrors.NewBadRequest(fmt.Sprintf("a request to %s needs an object", r.Verb))
	case r.Name == "" && r.Verb != kube.Create:
		return apierrors.NewBadRequest("resource name may not be empty")
	case r.IsApply() && r.FieldManager == "":
		return apierrors.NewBadRequest("an apply needs a field manager")
	case !needsObject:
		r.Object = nil
	}
	return nil
}

// resolveObject gives the body its stored form and the request's identity.
func (s *Server) resolveObject(r *backend.Request) error {
	object, err := r.Served.Convert(r.Object)
	if err != nil {
		return err
	}
	namespace, name := object.GetNamespace(), object.GetName()
	if r.Namespace != "" && namespace != "" && namespace != r.Namespace {
		return apierrors.NewBadRequest("the namespace of the provided object does not match the namespace sent on the request")
	}
	if name != "" && name != r.Name {
		return apierrors.NewBadRequest(fmt.Sprintf("the name of the object (%s) does not match the name on the URL (%s)", name, r.Name))
	}
	if prefix := object.GetGenerateName(); r.Name == "" && prefix != "" {
		for r.Name == "" || s.view.Get(r.Kind, r.Namespace, r.Name) != nil {
			r.Name = s.newName(prefix)
		}
	}
	if namespace != r.Namespace || name != r.Name || object.GetObjectKind().GroupVersionKind() != r.Served.GroupVersionKind {
		object = objects.Shallow(object)
		object.SetNamespace(r.Namespace)
		object.SetName(r.Name)
		object.GetObjectKind().SetGroupVersionKind(r.Served.GroupVersionKind)
	}
	r.Object = object
	return nil
}

func (s *Server) newName(prefix string) string {
	const alphabet, longestPrefix = "bcdfghjklmnpqrstvwxz2456789", 58
	var suffix [5]byte
	for i := range suffix {
		suffix[i] = alphabet[s.names.IntN(len(alphabet))]
	}
	return prefix[:min(len(prefix), longestPrefix)] + string(suffix[:])
}

// avoidUID makes later UIDs depend on one that came from outside. It may be from
// a run of this very seed, whose UIDs would otherwise be given out again.
func (s *Server) avoidUID(uid types.UID) {
	const fnvPrime = 1099511628211
	for _, b := range []byte(uid) {
		s.restored = (s.restored ^ uint64(b)) * fnvPrime
	}
}

func (s *Server) newUID() types.UID {
	var raw [16]byte
	binary.BigEndian.PutUint64(raw[:], s.uids.Uint64()^s.restored)
	binary.BigEndian.PutUint64(raw[8:], s.uids.Uint64())
	text := make([]byte, 0, 36)
	for _, group := range [...][]byte{raw[:4], raw[4:6], raw[6:8], raw[8:10]} {
		text = append(hex.AppendEncode(text, group), '-')
	}
	return types.UID(hex.AppendEncode(text, raw[10:]))
}
