#include "app/output/html.h"

#include <fmt/core.h>

#include "app/output/advice_output.h"
#include "app/output/charts.h"
#include "app/output/early_warnings.h"
#include "app/output/gpu_measurements.h"
#include "app/output/job_formats.h"
#include "app/output/peak_html.h"
#include "core/embedded_file.h"

namespace torchleak {

std::span<const EmbeddedFile> page_style_files();

namespace html {
namespace {

std::string section(const runner::Process& process, const runner::Job& job) {
  const std::string title = title_of(process, job);
  std::string text =
      fmt::format("<section><h2>{}{}: {}</h2>", badge(name_of(process.status), status_text(process)),
                  escaped(title), prose(process.reason));
  if (process.clock == nullptr) return text + "</section>\n";
  text +=
      fmt::format(R"(<p class="faint">{}</p><div class="columns">{}<div>{}{})", escaped(steps_text(process)),
                  figure(plot_of(process), title, process.status == runner::Status::Growth),
                  table("Growth per step, by the line that allocates it", line_rows(process)),
                  table("Growth per step, by what keeps it", holder_rows(process)));
  text += table("On the GPU, when last measured", gpu_rows(process));
  text += table("On the host, when last measured", pinned_rows(process));
  for (const std::string& remark : remarks_on(process)) text += fmt::format("<p>{}</p>", prose(remark));
  for (const runner::Advice* advice : advice_in(process)) text += remedy(*advice);
  return text + "</div></div></section>\n";
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : printable(text)) {
    const bool is_markup = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    safe += is_markup ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return safe;
}

std::string prose(std::string_view text) {
  std::string marked = escaped(text);
  for (size_t open = marked.find('`'); open != std::string::npos; open = marked.find('`', open)) {
    const size_t close = marked.find('`', open + 1);
    if (close == std::string::npos) break;
    marked.replace(close, 1, "</code>").replace(open, 1, "<code>");
  }
  return marked;
}

std::string badge(std::string_view kind, std::string_view text) {
  return fmt::format(R"(<span class="badge {}">{}</span> )", kind, text);
}

std::string table(std::string_view heading, const std::vector<Row>& rows) {
  if (rows.empty()) return "";
  std::string text = fmt::format("<h3>{}</h3><table>", heading);
  for (const auto& [amount, subject, detail, note] : rows) {
    text += fmt::format(
        R"(<tr><td>{}</td><td><code>{}</code>{}{}</td></tr>)", escaped(amount), escaped(subject),
        detail.empty() ? "" : fmt::format(R"(<br><code class="faint">{}</code>)", escaped(detail)),
        note.empty() ? "" : fmt::format("<p>{}</p>", prose(note)));
  }
  return text + "</table>";
}

std::string figure(const Plot& plot, const std::string& owner, bool is_leak, std::string_view first,
                   std::string_view second) {
  const std::string legend =
      plot.fixed.empty()
          ? ""
          : fmt::format(R"( <span class="before">── {}</span> <span class="after">╌╌ {}</span>)", first,
                        second);
  return fmt::format(R"(<figure class="{}"><figcaption>{}: {}{}</figcaption>{}</figure>)",
                     is_leak ? "" : "steady", escaped(owner), plot.title, legend, svg_chart(plot));
}

std::string remedy(const runner::Advice& advice) {
  std::string text = fmt::format("<p><b>Remedy:</b> {}</p>", prose(advice.text));
  for (const auto& [place, kept, before, after] : lines_edited_by(advice)) {
    text += fmt::format(R"(<pre><span class="faint">{}</span>)", escaped(place));
    for (const std::string& line : kept) text += "\n  " + escaped(line);
    for (const std::string& line : before) text += fmt::format("\n<del>- {}</del>", escaped(line));
    for (const std::string& line : after) text += fmt::format("\n<ins>+ {}</ins>", escaped(line));
    text += "</pre>";
  }
  return text;
}

std::string command_line(const JobReport& report) {
  if (!report.outcome) return "";
  std::string words;
  for (const std::string& word : report.command) words += (words.empty() ? "" : " ") + word;
  return fmt::format(R"(<p class="faint"><code>{}</code> {}</p>)", escaped(words),
                     escaped(report.outcome->text()));
}

std::string process_sections(const runner::Job& job) {
  std::string text;
  for (const runner::Process& process : job.processes)
    text += failure_section(process, job) + peak_section(process, job) + section(process, job);
  return text;
}

std::string page(std::string_view title, const std::string& body) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title><style>
{1}</style></head>
<body><h1>{0}</h1>
{2}</body></html>
)",
                     title, page_style_files().front().text, body);
}

}  // namespace html

std::string format_html(const JobReport& report) {
  std::string body = html::command_line(report);
  for (const std::string& sentence : corrections_in(report))
    body += fmt::format("<p>{}</p>", html::escaped(sentence));
  return html::page("torchleak: memory over steps", body + html::process_sections(report.job));
}

}  // namespace torchleak
