package input

import (
	"regexp"
	"slices"
	"strings"
)

// sourceComment is how Helm names the template above each manifest.
const sourceComment = "# Source: "

var (
	// helmsRemark is a line that Helm prints before or among its manifests.
	helmsRemark = regexp.MustCompile(`^(Pulled: |Digest: |WARNING: |level=[A-Z]+ |(\w+\.go:\d+|[IWE]\d{4} [\d:.]+ +\d+ \w+\.go:\d+)[:\]] |Release "\S+" |Saving \d+ charts|Deleting outdated charts)`)
	// helmsHeader is a line of its account of a release.
	helmsHeader = regexp.MustCompile(`^(NAME|NAMESPACE): (\S+)`)
)

// withoutHelmsWords blanks what Helm prints around manifests, so that each of their lines keeps its number.
func (b *Bundle) withoutHelmsWords(lines []string) []string {
	is := func(heading string) func(string) bool {
		return func(line string) bool { return strings.TrimRight(line, " ") == heading }
	}
	if body := slices.IndexFunc(lines, is("MANIFEST:")); body >= 0 {
		b.Rendered, lines[body] = true, "---"
		if hooks := slices.IndexFunc(lines[:body], is("HOOKS:")); hooks >= 0 {
			body, lines[hooks] = hooks, "---"
		}
		for _, line := range lines[:body] {
			if header := helmsHeader.FindStringSubmatch(line); header != nil && header[1] == "NAME" {
				b.Release = header[2]
			} else if header != nil {
				b.Namespace = header[2]
			}
		}
		clear(lines[:body])
		if notes := slices.IndexFunc(lines, is("NOTES:")); notes >= 0 {
			lines = lines[:notes]
		}
	}
	for i, line := range lines {
		// Above the first manifest, these can be nothing else.
		if strings.TrimSpace(line) != "" && !helmsRemark.MatchString(line) {
			break
		}
		b.Rendered, lines[i] = b.Rendered || strings.HasPrefix(line, "Pulled: "), ""
	}
	if slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, sourceComment) }) {
		for i, line := range lines {
			if line != "" && line[0] != ' ' && helmsRemark.MatchString(line) {
				lines[i] = ""
			}
		}
	}
	return lines
}
