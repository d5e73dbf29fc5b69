package hadoopconf

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// parser reads one file into a Conf.
type parser struct {
	*xml.Decoder
	conf *Conf
	// chain is the files that include this one, and then itself.
	chain []string
}

const maxIncludeDepth = 20

func (c *Conf) read(path string, includers []string) error {
	raw, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	p := &parser{Decoder: xml.NewDecoder(bytes.NewReader(data)), conf: c, chain: append(slices.Clone(includers), path)}
	p.CharsetReader = charset.NewReaderLabel
	if !bytes.Equal(raw, data) { // a byte order mark outranks the declaration
		p.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	}
	err = p.elements(len(includers) == 0)
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		return fmt.Errorf("%s:%d: %s", path, syntax.Line, withoutValue(syntax.Msg))
	} else if err != nil {
		line, _ := p.InputPos()
		return fmt.Errorf("%s:%d: %w", path, line, err)
	}
	return nil
}

// structural matches the parser's messages that name only Hadoop's own elements, and unquoted the start of any other.
var (
	structural = regexp.MustCompile(`^element <(configuration|property|name|value|final|description)> closed by </(configuration|property|name|value|final|description)>$`)
	unquoted   = regexp.MustCompile(`^(unexpected EOF|invalid character entity|invalid UTF-8|illegal character code)`)
)

// withoutValue keeps out of a syntax error the rest of a password that has an unescaped & or <.
func withoutValue(message string) string {
	return cmp.Or(structural.FindString(message), unquoted.FindString(message), "malformed XML; in a value, write < as &lt;")
}

// elements reads up to the end of the current element, or of the file.
func (p *parser) elements(root bool) error {
	for {
		token, err := p.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch e := token.(type) {
		case xml.EndElement:
			return nil
		case xml.StartElement:
			switch name := e.Name.Local; {
			case name == "configuration":
				err = p.elements(false)
			case root:
				err = fmt.Errorf("the top element is <%s>, not <configuration>", name)
			case name == "property":
				err = p.property(e)
			case name == "include":
				err = p.include(e)
			default:
				err = p.Skip()
			}
			if err != nil {
				return err
			}
		}
	}
}

func (p *parser) property(start xml.StartElement) error {
	line, _ := p.InputPos()
	var e struct {
		Name  string `xml:"name"`
		Value string `xml:"value"`
		Final string `xml:"final"`
	}
	if err := p.DecodeElement(&e, &start); err != nil {
		return err
	}
	p.conf.set(Property{
		Name:  strings.TrimSpace(cmp.Or(e.Name, attribute(start, "name"))),
		Value: cmp.Or(e.Value, attribute(start, "value")),
		final: strings.TrimSpace(cmp.Or(e.Final, attribute(start, "final"))) == "true",
		File:  p.chain[len(p.chain)-1],
		Line:  line,
	})
	return nil
}

// include reads the file that an XInclude names, or else its fallback.
func (p *parser) include(start xml.StartElement) error {
	path := attribute(start, "href")
	if u, err := url.Parse(path); err == nil && u.Scheme == "file" {
		path = cmp.Or(u.Path, u.Opaque)
	} else if path == "" || strings.Contains(path, "://") {
		return errors.New("an include must name a local file in href")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(p.chain[len(p.chain)-1]), path)
	}
	if slices.Contains(p.chain, path) || len(p.chain) > maxIncludeDepth {
		return fmt.Errorf("%s includes itself", path)
	}
	_, missing := os.Stat(path)
	if missing == nil {
		if err := p.conf.read(path, p.chain); err != nil {
			return err
		}
		return p.Skip()
	}
	for {
		token, err := p.Token()
		if err != nil {
			return err
		}
		switch e := token.(type) {
		case xml.EndElement:
			return missing
		case xml.StartElement:
			if e.Name.Local == "fallback" {
				missing, err = nil, p.elements(false)
			} else {
				err = p.Skip()
			}
			if err != nil {
				return err
			}
		}
	}
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}
