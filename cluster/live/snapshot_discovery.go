package live

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
)

// servedKinds asks a server which kinds it has. A list cannot tell: one that the
// user may not make is forbidden whether or not the kind exists.
type servedKinds struct {
	client *discovery.DiscoveryClient
	groups []metav1.APIGroup
	lists  map[string][]metav1.APIResource
}

// find returns a kind's resource in the version that the server prefers.
func (s *servedKinds) find(ctx context.Context, kind schema.GroupKind) (resource schema.GroupVersionResource, served bool, err error) {
	for _, group := range s.groups {
		if group.Name != kind.Group {
			continue
		}
		for _, version := range slices.Concat([]metav1.GroupVersionForDiscovery{group.PreferredVersion}, group.Versions) {
			resources, err := s.resources(ctx, version.GroupVersion)
			if err != nil {
				return resource, false, err
			}
			for _, candidate := range resources {
				if candidate.Kind == kind.Kind && !strings.Contains(candidate.Name, "/") {
					return schema.GroupVersionResource{Group: kind.Group, Version: version.Version, Resource: candidate.Name}, true, nil
				}
			}
		}
	}
	return resource, false, nil
}

func (s *servedKinds) resources(ctx context.Context, groupVersion string) ([]metav1.APIResource, error) {
	if resources, known := s.lists[groupVersion]; known || groupVersion == "" {
		return resources, nil
	}
	list, err := s.client.ServerResourcesForGroupVersionWithContext(ctx, groupVersion)
	if apierrors.IsNotFound(err) {
		list = &metav1.APIResourceList{}
	} else if err != nil {
		return nil, fmt.Errorf("ask for the kinds of %s: %w", groupVersion, err)
	}
	s.lists[groupVersion] = list.APIResources
	return list.APIResources, nil
}
