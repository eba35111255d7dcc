//! Reads the markup that the highlighter and the math library write, and keeps only what is harmless.

use jobs::Markup;
use math_core::{LatexToMathML, MathCoreConfig, MathDisplay};
use roxmltree::{Document, Node};

const ELEMENTS: &str = "span math menclose merror mfrac mi mmultiscripts mn mo mover mpadded mphantom mprescripts mroot \
    mrow ms mspace msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder munderover";
const ATTRIBUTES: &str = "accent accentunder class columnspan depth display displaystyle form height largeop \
    linethickness lspace mathvariant maxsize minsize movablelimits rowspan rspace scriptlevel stretchy style symmetric \
    voffset width";
const MAX_LATEX_BYTES: usize = 10_000;
const MAX_DEPTH: usize = 100;

pub fn math(latex: &str, display: bool) -> Result<Vec<Markup>, String> {
    if latex.len() > MAX_LATEX_BYTES {
        return Err("The formula is too long.".into());
    }
    // One unknown command is shown as it is, and the rest of its formula still typeset.
    let config = MathCoreConfig { ignore_unknown_commands: true, ..MathCoreConfig::default() };
    let converter = LatexToMathML::new(config, Vec::new()).map_err(|_| "The converter failed to start.")?;
    let display = if display { MathDisplay::Block } else { MathDisplay::Inline };
    let converted = converter.convert_with_local_state(&with_tags_as_text(latex), display);
    let mathml = converted.map_err(|_| "The formula is not valid LaTeX.")?.mathml;
    // These are HTML's names, which XML lacks.
    read(&mathml.replace("&ApplyFunction;", "\u{2061}").replace("&InvisibleTimes;", "\u{2062}"))
}

/// The library takes `\tag` only inside an equation environment, and models write it anywhere.
fn with_tags_as_text(latex: &str) -> String {
    let mut pieces = latex.split(r"\tag{");
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, piece| text + r"\qquad\text{(" + &piece.replacen('}', ")}", 1))
}

pub fn read(xml: &str) -> Result<Vec<Markup>, String> {
    let document = Document::parse(xml).map_err(|error| error.to_string())?;
    let mut markup = Vec::new();
    copy(document.root_element(), 0, &mut markup);
    Ok(markup)
}

fn copy(node: Node, depth: usize, markup: &mut Vec<Markup>) {
    let listed = |list: &str, name: &str| list.split(' ').any(|listed| listed == name);
    let name = node.tag_name().name();
    if node.is_text() {
        markup.extend(node.text().map(|text| Markup::Text(text.to_owned())));
    } else if listed(ELEMENTS, name) && depth < MAX_DEPTH {
        // With no parenthesis or escape, a style cannot name an address.
        let harmless = node
            .attributes()
            .filter(|attribute| listed(ATTRIBUTES, attribute.name()) && !attribute.value().contains(['(', '\\']));
        let attributes = harmless.map(|attribute| (attribute.name().to_owned(), attribute.value().to_owned()));
        markup.push(Markup::Open(name.to_owned(), attributes.collect()));
        node.children().for_each(|child| copy(child, depth + 1, markup));
        markup.push(Markup::Close);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_loads_gets_through() {
        let xml = r#"<span onclick="x" style="background:url(//a)"><img src="//a"/>a &lt; b</span>"#;
        assert_eq!(
            read(xml),
            Ok(vec![Markup::Open("span".into(), vec![]), Markup::Text("a < b".into()), Markup::Close])
        );
    }

    #[test]
    fn usual_formulas_convert() {
        for latex in [
            r"a<b \text{ \& <i> 가}",
            r"\frac{-b\pm\sqrt{b^2-4ac}}{2a}",
            r"\begin{aligned}a&=1\\b&=2\end{aligned}",
            r"\boxed{\mathbb{R}}",
            r"\operatorname{Var}(X) = 1 \tag{1}",
            r"\argmax_x \sin x",
            r"\sum_{\substack{i\\j}} x",
        ] {
            assert!(math(latex, true).is_ok(), "{latex}: {:?}", math(latex, true));
        }
    }
}
