package live

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/upsim/upsim/internal/manifest"
)

// SnapshotOptions say which cluster to read. The zero value reads the one that kubectl would.
type SnapshotOptions struct {
	// Kubeconfig is the path of a kubeconfig file.
	Kubeconfig string
	// Context is the kubeconfig's context to use, if not its current one.
	Context string
	// Warnings gets a line for each kind that the user may not list. The
	// default is standard error.
	Warnings io.Writer
}

const (
	snapshotPageSize    = 500
	snapshotPageTimeout = 2 * time.Minute
)

// Snapshot writes what a rehearsal needs of a live cluster, as a List in JSON
// that also records which kinds were collected. It only ever reads, a page at a
// time, and never asks for a Secret. A kind that is forbidden gets a warning and
// is not recorded as collected. After an error the output is unfinished JSON, so
// it cannot pass for a smaller cluster.
func Snapshot(ctx context.Context, options SnapshotOptions, out io.Writer) error {
	client, err := snapshotClient(options)
	if err != nil {
		return err
	}
	if options.Warnings == nil {
		options.Warnings = os.Stderr
	}
	s := &snapshot{client: client, out: bufio.NewWriter(out)}
	var collected []string
	for _, source := range snapshotSources {
		written := s.objects
		switch err := s.copyKind(ctx, source); {
		case err == nil && source.only == "":
			collected = append(collected, source.groupKind().String())
		case err == nil, apierrors.IsNotFound(err) && s.objects == written:
			// The cluster does not serve the kind, as is so with OpenShift's elsewhere.
		case apierrors.IsForbidden(err) && s.objects == written:
			fmt.Fprintf(options.Warnings, "warning: %s are left out, since you may not list them in all namespaces: %v\n", source, err)
		case apierrors.IsResourceExpired(err):
			return fmt.Errorf("list %s: the server no longer has the version that the first page was of; try again: %w", source, err)
		default:
			return fmt.Errorf("list %s: %w", source, err)
		}
	}
	if s.objects == 0 {
		return errors.New("the cluster gave no objects; check the kubeconfig's server, and that its user may list nodes and pods")
	}
	fmt.Fprintf(s.out, "\n],%q:[\"%s\"]}\n", manifest.CollectedField, strings.Join(collected, `","`))
	return s.out.Flush()
}

func snapshotClient(options SnapshotOptions) (dynamic.Interface, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = options.Kubeconfig, nil
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: options.Context}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured; give a kubeconfig, or set KUBECONFIG")
	} else if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	// One request at a time is gentle enough without a rate limit.
	config.QPS, config.Timeout, config.WarningHandler, config.UserAgent = -1, snapshotPageTimeout, rest.NoWarnings{}, "upsim-snapshot"
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return readOnlyTransport{next} })
	return dynamic.NewForConfig(config)
}

// readOnlyTransport keeps the promises of [Snapshot] whatever the code above it does.
type readOnlyTransport struct{ next http.RoundTripper }

func (t readOnlyTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	_, resource, _ := strings.Cut(request.URL.Path, "/api/v1/")
	if request.Method != http.MethodGet || slices.Contains(strings.Split(resource, "/"), "secrets") {
		return nil, fmt.Errorf("a snapshot only reads, and never Secrets: refused %s %s", request.Method, request.URL.Path)
	}
	return t.next.RoundTrip(request)
}

type snapshot struct {
	client dynamic.Interface
	// out keeps its first error, which the next write or Flush returns.
	out     *bufio.Writer
	objects int
}

// copyKind takes the first version that the cluster serves.
func (s *snapshot) copyKind(ctx context.Context, source snapshotSource) (err error) {
	written := s.objects
	for version := range strings.FieldsSeq(source.versions) {
		if err = s.copyPages(ctx, source, version); !apierrors.IsNotFound(err) || s.objects > written {
			break
		}
	}
	return err
}

func (s *snapshot) copyPages(ctx context.Context, source snapshotSource, version string) error {
	resource := s.client.Resource(source.groupResource().WithVersion(version))
	options := metav1.ListOptions{Limit: snapshotPageSize}
	namespace, name, single := strings.Cut(source.only, "/")
	if single {
		options.FieldSelector = "metadata.name=" + name
	}
	for {
		page, err := resource.Namespace(namespace).List(ctx, options)
		if err != nil {
			return err
		}
		for i := range page.Items {
			if err := s.write(&page.Items[i]); err != nil {
				return err
			}
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return nil
		}
	}
}

func (s *snapshot) write(object *unstructured.Unstructured) error {
	unstructured.RemoveNestedField(object.Object, "metadata", "managedFields")
	unstructured.RemoveNestedField(object.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	data, err := json.Marshal(object.Object)
	if err != nil {
		return err
	}
	before := ","
	if s.objects++; s.objects == 1 {
		before = `{"apiVersion":"v1","kind":"List","items":[`
	}
	_, err = fmt.Fprintf(s.out, "%s\n%s", before, data)
	return err
}
