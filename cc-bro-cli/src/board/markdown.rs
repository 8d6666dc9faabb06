//! A worker's Markdown as HTML that can do nothing.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, html};

/// HTML in the text is shown as text, images become their description, and only web and mail
/// links stay links.
pub(super) fn render(markdown: &str) -> String {
    let mut in_link = false;
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let events = Parser::new_ext(markdown, options).filter_map(|event| match event {
        Event::Html(html) | Event::InlineHtml(html) => Some(Event::Text(html)),
        Event::Start(Tag::HtmlBlock) => Some(Event::Start(Tag::Paragraph)),
        Event::End(TagEnd::HtmlBlock) => Some(Event::End(TagEnd::Paragraph)),
        Event::Start(Tag::Image { .. }) | Event::End(TagEnd::Image) => None,
        // An aligned column would get a style attribute, which the page's policy forbids.
        Event::Start(Tag::Table(columns)) => Some(Event::Start(Tag::Table(
            vec![pulldown_cmark::Alignment::None; columns.len()],
        ))),
        Event::Start(Tag::Link { ref dest_url, .. }) => {
            in_link = ["https://", "http://", "mailto:"]
                .iter()
                .any(|scheme| dest_url.starts_with(scheme));
            if in_link { Some(event) } else { None }
        }
        Event::End(TagEnd::Link) if !in_link => None,
        other => Some(other),
    });
    let mut page = String::new();
    html::push_html(&mut page, events);
    page
}

#[cfg(test)]
mod tests {
    #[test]
    fn nothing_in_a_reply_can_act() {
        let hostile = "<script>a</script>\n\n[b](javascript:c) <javascript:d> \
                       ![e](https://f/g) <img src=h> [i](https://j/\"k)";
        let expected = "<p>&lt;script&gt;a&lt;/script&gt;\n</p>\n\
                        <p>b javascript:d e &lt;img src=h&gt; \
                        <a href=\"https://j/%22k\">i</a></p>\n";
        assert_eq!(super::render(hostile), expected);
    }
}
