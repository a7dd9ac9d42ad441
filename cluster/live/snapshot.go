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

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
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
	// Warnings gets a line for each kind that could not be listed. The
	// default is standard error.
	Warnings io.Writer
}

const (
	snapshotPageSize    = 500
	snapshotPageTimeout = 2 * time.Minute
)

// Snapshot writes what a rehearsal needs of a live cluster, as a List in JSON
// that also records the server's version, which kinds were collected and which
// were refused. It only ever reads, a page at a time, and never asks for a
// Secret. A kind that is refused gets a warning. After an error the output is
// unfinished JSON, so it cannot pass for a smaller cluster.
func Snapshot(ctx context.Context, options SnapshotOptions, out io.Writer) error {
	config, err := snapshotConfig(options)
	if err != nil {
		return err
	}
	s := &snapshot{out: bufio.NewWriter(out), warnings: options.Warnings, sources: snapshotSources(), collected: []string{}, refused: []string{}}
	if s.warnings == nil {
		s.warnings = os.Stderr
	}
	version, err := s.connect(ctx, config)
	if err != nil {
		return err
	}
	// Copying a kind may add sources.
	for i := 0; i < len(s.sources); i++ {
		if err := s.copyKind(ctx, s.sources[i]); err != nil {
			return err
		}
	}
	if s.objects == 0 {
		return errors.New("the cluster gave no objects; check the kubeconfig's server, and that its user may list nodes and pods")
	}
	record, err := json.Marshal(map[string]any{
		manifest.CollectedField: s.collected, manifest.RefusedField: slices.Compact(s.refused), manifest.ServerVersionField: version,
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(s.out, "\n],%s\n", record[len("{"):])
	return s.out.Flush()
}

func snapshotConfig(options SnapshotOptions) (*rest.Config, error) {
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
	return config, nil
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
	client  dynamic.Interface
	served  servedKinds
	sources []snapshotSource
	// out keeps its first error, which the next write or Flush returns.
	out                *bufio.Writer
	warnings           io.Writer
	objects            int
	collected, refused []string
}

// connect returns the server's version.
func (s *snapshot) connect(ctx context.Context, config *rest.Config) (version string, err error) {
	if s.client, err = dynamic.NewForConfig(config); err != nil {
		return "", err
	}
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return "", err
	}
	// The aggregated form leaves out a group whose server is down, as if it did not exist.
	client.UseLegacyDiscovery = true
	groups, err := client.ServerGroupsWithContext(ctx)
	if err != nil {
		return "", fmt.Errorf("ask the server for its kinds: %w", err)
	}
	s.served = servedKinds{client, groups.Groups, map[string][]metav1.APIResource{}}
	info, err := client.ServerVersionWithContext(ctx)
	if err != nil {
		return "", fmt.Errorf("ask the server for its version: %w", err)
	}
	return info.GitVersion, nil
}

func (s *snapshot) copyKind(ctx context.Context, source snapshotSource) error {
	written, name := s.objects, source.String()
	resource, served, err := s.served.find(ctx, source.GroupKind)
	if served {
		name = strings.TrimSpace(resource.GroupResource().String() + " " + source.only)
		err = s.copyPages(ctx, source, resource)
	}
	switch untouched := s.objects == written; {
	case err == nil:
		if served && source.only == "" {
			s.collected = append(s.collected, source.String())
		}
	case apierrors.IsForbidden(err) && untouched:
		s.refused = append(s.refused, source.String())
		fmt.Fprintf(s.warnings, "warning: %s are left out, since you may not list them in all namespaces: %v\n", name, err)
	case untouched && strings.Contains(source.Group, ".") && (apierrors.IsServiceUnavailable(err) || apierrors.IsInternalError(err)):
		// An add-on's own API server or conversion webhook is down.
		s.refused = append(s.refused, source.String())
		fmt.Fprintf(s.warnings, "warning: %s are left out, since the server cannot list them: %v\n", name, err)
	case apierrors.IsResourceExpired(err):
		return fmt.Errorf("list %s: the server no longer has the version that the first page was of; try again: %w", name, err)
	default:
		return fmt.Errorf("list %s: %w", name, err)
	}
	return nil
}

func (s *snapshot) copyPages(ctx context.Context, source snapshotSource, resource schema.GroupVersionResource) error {
	options := metav1.ListOptions{Limit: snapshotPageSize}
	namespace, name, single := strings.Cut(source.only, "/")
	if single {
		options.FieldSelector = "metadata.name=" + name
	}
	for {
		page, err := s.client.Resource(resource).Namespace(namespace).List(ctx, options)
		if err != nil {
			return err
		}
		for i := range page.Items {
			if err := s.write(source.GroupKind, &page.Items[i]); err != nil {
				return err
			}
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return nil
		}
	}
}

func (s *snapshot) write(kind schema.GroupKind, object *unstructured.Unstructured) error {
	if referred, found := referredKind(kind, object); found && !slices.Contains(s.sources, snapshotSource{GroupKind: referred}) {
		s.sources = append(s.sources, snapshotSource{GroupKind: referred})
	}
	if manifest.MadeByController(kind, object) {
		object.SetManagedFields(nil)
	}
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
