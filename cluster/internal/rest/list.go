package rest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/internal/clients"
	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// list is a list of any kind.
type list struct {
	metav1.TypeMeta
	metav1.ListMeta `json:"metadata"`
	Items           []runtime.Object `json:"items"`
}

// page is where a list goes on. It is the client's continue token.
type page struct {
	Revision        int64
	Namespace, Name string
}

// collection answers a request about many objects.
func (x *exchange) collection() (any, error) {
	var options metav1.ListOptions
	if err := x.options(&options); err != nil {
		return nil, err
	}
	selected, err := clients.Select(x.kind, x.Namespace, options)
	if err != nil {
		return nil, err
	}
	if x.Verb == "watch" {
		return x.watch(selected, options)
	}
	var found []kube.Object
	var meta metav1.ListMeta
	if x.Verb == "list" {
		found, meta, err = x.page(selected, options)
	} else if how, unreadable := x.deleteOptions(); unreadable != nil {
		return nil, unreadable
	} else {
		meta.ResourceVersion = strconv.FormatInt(x.gateway.Session.Revision(), 10)
		found, err = x.gateway.DeleteAll(selected, how)
	}
	for i := 0; err == nil && i < len(found); i++ {
		found[i], err = x.gateway.InVersion(x.kind, found[i])
	}
	if err != nil {
		return nil, err
	}
	return x.listed(found, meta), nil
}

func (x *exchange) listed(found []kube.Object, meta metav1.ListMeta) any {
	answer := &list{ListMeta: meta, Items: make([]runtime.Object, len(found))}
	answer.SetGroupVersionKind(x.kind.ListKind())
	switch x.form() {
	case tableForm:
		return x.table(found, meta)
	case metadataForm:
		answer.TypeMeta = metaType(metadataForm + "List")
	}
	for i, object := range found {
		// The server leaves it to the list to name a built-in kind.
		if x.form() == "" && !x.kind.Custom() {
			object = objects.Shallow(object)
			object.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
			delete(objects.Content(object), "apiVersion")
			delete(objects.Content(object), "kind")
		}
		answer.Items[i] = x.presented(object)
	}
	return answer
}

func (x *exchange) page(selected clients.Selection, options metav1.ListOptions) (found []kube.Object, meta metav1.ListMeta, err error) {
	at := page{Revision: x.gateway.Session.Revision()}
	asked, err := x.revision(options.ResourceVersion)
	if options.ResourceVersionMatch == metav1.ResourceVersionMatchExact {
		at.Revision = asked
	}
	if options.Continue != "" {
		if token, err := base64.RawURLEncoding.DecodeString(options.Continue); err != nil || json.Unmarshal(token, &at) != nil {
			return nil, meta, apierrors.NewBadRequest("invalid continue token")
		}
	}
	if err == nil {
		found, err = x.asOf(selected, at.Revision)
	}
	if err != nil {
		return nil, meta, err
	}
	found = slices.DeleteFunc(found, func(object kube.Object) bool {
		return cmp.Or(cmp.Compare(object.GetNamespace(), at.Namespace), cmp.Compare(object.GetName(), at.Name)) <= 0
	})
	meta.ResourceVersion = strconv.FormatInt(at.Revision, 10)
	// A client that takes any version is served from the watch cache, which has no pages.
	if limit := int(options.Limit); limit > 0 && len(found) > limit && options.ResourceVersion != "0" {
		if options.LabelSelector == "" && options.FieldSelector == "" {
			meta.RemainingItemCount = new(int64(len(found) - limit))
		}
		found, at.Namespace, at.Name = found[:limit], found[limit-1].GetNamespace(), found[limit-1].GetName()
		token, _ := json.Marshal(at) // it has only a number and strings
		meta.Continue = base64.RawURLEncoding.EncodeToString(token)
	}
	return found, meta, nil
}

// revision reads a resource version. It is zero if the client takes any.
func (x *exchange) revision(version string) (int64, error) {
	revision, err := strconv.ParseInt(cmp.Or(version, "0"), 10, 64)
	if err != nil {
		return 0, apierrors.NewBadRequest(fmt.Sprintf("invalid resource version %q", version))
	}
	if current := x.gateway.Session.Revision(); revision > current {
		tooLarge := apierrors.NewTimeoutError(fmt.Sprintf("Too large resource version: %d, current: %d", revision, current), 0)
		tooLarge.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: metav1.CauseTypeResourceVersionTooLarge, Message: "Too large resource version"}}
		return 0, tooLarge
	}
	return revision, nil
}

func tooOld(revision int64) error {
	return apierrors.NewResourceExpired(fmt.Sprintf("too old resource version: %d", revision))
}

// asOf lists what was selected at a revision, by undoing the changes since.
func (x *exchange) asOf(selected clients.Selection, revision int64) ([]kube.Object, error) {
	found, err := x.gateway.Stored(selected)
	changes, complete := x.gateway.Session.Since(x.kind.Storage().GroupKind(), revision)
	if !complete {
		return nil, tooOld(revision)
	}
	if err != nil || len(changes) == 0 {
		return found, err
	}
	undone := map[sim.Key]bool{}
	var then []kube.Object
	for _, change := range changes {
		key := kube.KeyOf(change.Latest())
		if !undone[key] && selected.Has(change.Old) {
			then = append(then, change.Old)
		}
		undone[key] = true
	}
	then = append(then, slices.DeleteFunc(found, func(object kube.Object) bool { return undone[kube.KeyOf(object)] })...)
	slices.SortFunc(then, func(a, b kube.Object) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return then, nil
}
