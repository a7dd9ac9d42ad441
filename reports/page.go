package reports

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strings"
)

//go:embed page
var pageFiles embed.FS

// frame is what every page has around its body.
type frame[Body any] struct {
	Title, Build string
	// Policy lets the page run its own style and script, and load nothing.
	Policy string
	Style  template.CSS
	Script template.JS
	Body   Body
}

// writePage fills in page/NAME.html, with the style sheets and scripts that are named.
func writePage[Body any](w io.Writer, name string, page frame[Body], styles, scripts []string) error {
	layout, err := template.New("frame.html").Funcs(template.FuncMap{
		"text": Printable, "lines": printableLines, "counted": counted,
	}).ParseFS(pageFiles, "page/frame.html", "page/"+name+".html")
	if err != nil {
		return err
	}
	style, err := joinedFiles(styles)
	if err != nil {
		return err
	}
	script, err := joinedFiles(scripts)
	if err != nil {
		return err
	}
	page.Style, page.Script = template.CSS(style), template.JS(script)
	page.Policy = fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'",
		hashSource(style), hashSource(script))
	return layout.Execute(w, page)
}

func joinedFiles(names []string) (string, error) {
	var joined strings.Builder
	for _, name := range names {
		data, err := pageFiles.ReadFile("page/" + name)
		if err != nil {
			return "", err
		}
		joined.Write(data)
	}
	// A browser hashes the text with its line ends made plain.
	return strings.ReplaceAll(joined.String(), "\r\n", "\n"), nil
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Printable(line)
	}
	return strings.Join(lines, "\n")
}
