// Package kubectl applies releases with kubectl's own code, and then waits as a
// script would: for each rollout and each Job.
package kubectl

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/cli-runtime/pkg/printers"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/kubectl/pkg/cmd/apply"
	cmddelete "k8s.io/kubectl/pkg/cmd/delete"
	cmdutil "k8s.io/kubectl/pkg/cmd/util"

	"github.com/upsim/upsim/internal/manifest"
	"github.com/upsim/upsim/scenarios/internal/applied"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/internal/input"
	"github.com/upsim/upsim/scenarios/internal/toolclient"
	"github.com/upsim/upsim/sim"
)

// Tool implements [applied.Tool].
type Tool struct {
	// last has the objects of the last release, for pruning.
	last []*resource.Info
}

// New refuses the settings that kubectl has no use for.
func New(settings format.Updater) (*Tool, error) {
	switch {
	case settings.Release != "" || len(settings.Values)+len(settings.Set) > 0:
		return nil, errors.New("a release name and values are for Helm, and this update is by kubectl")
	case settings.ForceConflicts && settings.Via != format.ViaServerSide:
		return nil, errors.New("conflicts can be forced only in a server-side apply")
	}
	return &Tool{}, nil
}

// Name implements [applied.Tool].
func (*Tool) Name() string { return "kubectl" }

// Rollback implements [applied.Tool].
func (*Tool) Rollback(*applied.Session) error {
	return applied.BadInput{Err: errors.New("only Helm can roll back: with kubectl, update to the old release again")}
}

// Apply implements [applied.Tool].
func (t *Tool) Apply(s *applied.Session, bundle *input.Bundle) error {
	if bundle.Chart != "" {
		return applied.BadInput{Err: fmt.Errorf("%s is a chart, which kubectl cannot apply: use Helm, or give the output of `helm template`", bundle.Chart)}
	}
	manifests, namespace := applied.ManifestsOf(bundle), cmp.Or(s.Settings.Namespace, metav1.NamespaceDefault)
	if err := s.AssumeKinds(manifests); err != nil {
		return err
	}
	if err := s.Takes(applied.VersionOf(bundle.Name, manifests), namespace, manifests); err != nil {
		return err
	}
	objects, err := applyAll(s, namespace, manifests)
	if err != nil && s.Installing {
		// Definitions and their objects need two commands, as whoever installed them found.
		objects, err = applyAll(s, namespace, manifests)
	}
	if err != nil {
		return inFewerWords(err)
	}
	if s.Settings.Prune {
		if err := t.prune(s, objects); err != nil {
			return err
		}
	}
	t.last = objects
	return await(s, objects)
}

// applyAll is one kubectl apply.
func applyAll(s *applied.Session, namespace string, manifests []applied.Manifest) ([]*resource.Info, error) {
	getter, err := toolclient.New(s, "kubectl", namespace)
	if err != nil {
		return nil, err
	}
	builder := cmdutil.NewFactory(getter).NewBuilder().Unstructured().ContinueOnError().NamespaceParam(namespace).DefaultNamespace().Flatten()
	if s.Settings.Namespace != "" {
		builder = builder.RequireNamespace()
	}
	for _, m := range manifests {
		text, err := m.Object.MarshalJSON()
		if err != nil {
			return nil, err
		}
		builder = builder.Stream(bytes.NewReader(text), m.Source)
	}
	// kubectl applies what it could read, and then reports the rest.
	objects, unread := builder.Do().Infos()
	if len(objects) == 0 {
		return nil, unread
	}
	serverSide := s.Settings.Via == format.ViaServerSide
	options := &apply.ApplyOptions{
		ServerSideApply: serverSide, ForceConflicts: s.Settings.ForceConflicts, FieldManager: apply.FieldManagerClientSideApply,
		Overwrite: true, ValidationDirective: metav1.FieldValidationStrict, Namespace: namespace,
		Recorder: genericclioptions.NoopRecorder{}, PrintFlags: genericclioptions.NewPrintFlags(""), DeleteOptions: &cmddelete.DeleteOptions{},
		ToPrinter:   func(string) (printers.ResourcePrinter, error) { return printers.NewDiscardingPrinter(), nil },
		IOStreams:   genericiooptions.IOStreams{Out: io.Discard, ErrOut: io.Discard},
		VisitedUids: sets.New[types.UID](), VisitedNamespaces: sets.New[string](),
	}
	if serverSide {
		options.FieldManager = "kubectl"
	}
	options.SetObjects(objects)
	return objects, errors.Join(unread, options.Run())
}

var (
	// quotedPatch holds the whole manifest, Secrets too.
	quotedPatch  = regexp.MustCompile(`(?s)error when applying patch:\n.*?\nfor: "[^"]*": `)
	conflictHelp = regexp.MustCompile(`(?s)\nPlease review the fields above.*?#conflicts`)
)

func inFewerWords(err error) error {
	return errors.New(conflictHelp.ReplaceAllString(quotedPatch.ReplaceAllString(err.Error(), ""), ""))
}

// prune deletes what the last release had and this one lacks, as an apply set does.
func (t *Tool) prune(s *applied.Session, objects []*resource.Info) error {
	kept := map[sim.Key]bool{}
	for _, info := range objects {
		kept[toolclient.KeyOf(info)] = true
	}
	getter, err := toolclient.New(s, "kubectl", "")
	if err != nil {
		return err
	}
	client, err := cmdutil.NewFactory(getter).DynamicClient()
	for _, info := range t.last {
		if err != nil || kept[toolclient.KeyOf(info)] {
			continue
		}
		served := manifest.Current(info.Mapping.GroupVersionKind).GroupVersion().WithResource(info.Mapping.Resource.Resource)
		err = client.Resource(served).Namespace(info.Namespace).Delete(context.Background(), info.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
		if apierrors.IsNotFound(err) {
			err = nil
		}
	}
	return err
}
