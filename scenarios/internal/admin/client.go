// Package admin sends the requests of a scenario's steps, and those of the stand-ins.
package admin

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/sim"
)

// Client is an administrator's kubectl. It sends requests as the running actor.
type Client struct {
	Kernel  *sim.Kernel
	Cluster Cluster
}

// SetSpec sets one field of the spec of the object that a subject names.
func (c Client) SetSpec(subject, field string, value any, note string) error {
	with, err := json.Marshal(map[string]map[string]any{"spec": {field: value}})
	if err != nil {
		return err
	}
	return c.Patch(format.Patch{Object: subject, With: with}, note)
}

// Patch edits an object.
func (c Client) Patch(patch format.Patch, note string) error {
	object, err := c.find(patch.Object)
	if err != nil {
		return err
	}
	request := requestFor(kube.Patch, object)
	request.Patch, request.PatchType, request.Note = patch.With, types.StrategicMergePatchType, note
	if _, untyped := object.(*unstructured.Unstructured); untyped {
		request.PatchType = types.MergePatchType
	}
	if patch.Status {
		request.Verb = kube.PatchStatus
	}
	return c.Persist(func() error {
		// A patch whose reply was lost may have taken off the last finalizer.
		if c.Cluster.View().Get(request.Kind, request.Namespace, request.Name) == nil {
			return nil
		}
		_, err := c.Cluster.Write(request)
		return err
	})
}

// Delete deletes the object that a subject names.
func (c Client) Delete(subject string) error {
	object, err := c.find(subject)
	if err != nil {
		return err
	}
	request := requestFor(kube.Delete, object)
	return c.Persist(func() error {
		// After a lost reply the object is gone, or is a new one of the same name.
		if live := c.Cluster.View().Get(request.Kind, request.Namespace, request.Name); live == nil || live.GetUID() != object.GetUID() {
			return nil
		}
		_, err := c.Cluster.Write(request)
		return err
	})
}

// Apply creates an object, or replaces the one that exists.
func (c Client) Apply(object *unstructured.Unstructured) error {
	object = object.DeepCopy()
	if err := AssumeHome(c.Cluster, object); err != nil {
		return err
	}
	request := requestFor(kube.Create, object)
	request.Object = object
	if live := c.Cluster.View().Get(request.Kind, request.Namespace, request.Name); live != nil {
		request.Verb = kube.Update
		object.SetResourceVersion(live.GetResourceVersion())
	}
	_, err := c.Cluster.Write(request)
	return err
}

// Persist repeats a request for as long as its error is transient.
func (c Client) Persist(request func() error) error { return Persist(c.Kernel, request) }

// find returns the object that a subject names, in whichever group has it.
func (c Client) find(subject string) (kube.Object, error) {
	key, err := format.ParseSubject(subject)
	if err != nil {
		return nil, err
	}
	for _, kind := range c.Cluster.View().Kinds() {
		if object := c.Cluster.View().Get(kind, key.Namespace, key.Name); kind.Kind == key.Kind && object != nil {
			return object, nil
		}
	}
	return nil, fmt.Errorf("the cluster has no %s at this point", subject)
}

func requestFor(verb kube.Verb, object kube.Object) kube.Request {
	return kube.Request{Verb: verb, Kind: kube.KindOf(object), Namespace: object.GetNamespace(), Name: object.GetName()}
}
