#include "app/native/loader.h"

#include "app/native/demand/demand.h"
#include "core/parallel.h"

namespace torchleak {
namespace {

std::vector<ScannedFile> scan_all(const std::vector<NativeFile>& files, const ProjectFiles& project,
                                  ProjectCache& cache, const Models& models, unsigned jobs) {
  std::vector<ScannedFile> scans(files.size());
  parallel_for(files.size(), jobs, [&](size_t next) {
    const size_t index = files[next].index;
    std::shared_ptr<const Scan>& scan = cache.record(index).scan;
    if (scan == nullptr)
      scan = std::make_shared<Scan>(
          scan_native(cache.unit(index)->source.text(), models.names().destroying_words));
    scans[next] = {&project.files[index].absolute, scan.get()};
  });
  return scans;
}

std::vector<DemandedFile> demanded(const std::vector<NativeFile>& files, const ProjectFiles& project) {
  std::vector<DemandedFile> described;
  described.reserve(files.size());
  for (const NativeFile& file : files)
    described.push_back({project.files[file.index].role, project.files[file.index].is_reported});
  return described;
}

class Loader {
 public:
  Loader(const std::vector<NativeFile>& files, const ProjectFiles& project, ProjectCache& cache,
         const Models& models, const ScheduleOptions& schedule)
      : files_(files),
        project_(project),
        cache_(cache),
        models_(models),
        schedule_(schedule),
        scans_(scan_all(files, project, cache, models, schedule.jobs)),
        includes_(scans_),
        demand_(scans_, demanded(files, project), includes_, models) {}

  // It ends, since each round wants more functions than the last.
  void load(const std::function<void(const LoadedCode&)>& use) {
    const NativeDemand::FileOf file_of = [&](const Code& code) { return file_of_.at(code.unit); };
    native::Program program(models_, demand_.project_text());
    native::Explorations explorations;
    for (std::vector<size_t> changed = demand_.take_changed_files();;) {
      lower_all(changed);
      program.set_units(lowered());
      demand_.add_needs_of(program, file_of);
      changed = demand_.take_changed_files();
      if (!changed.empty()) continue;
      const native::Survey survey = native::survey(program, models_, schedule_.jobs, explorations);
      demand_.add_needs_of(survey, program, file_of);
      changed = demand_.take_changed_files();
      if (changed.empty()) return use({parses_, program, survey});
    }
  }

 private:
  std::vector<std::shared_ptr<const Unit>> lowered() const {
    std::vector<std::shared_ptr<const Unit>> units;
    for (const auto& [index, parse] : parses_) {
      if (parse.lowered != nullptr && !parse.lowered->ir.functions.empty()) units.push_back(parse.lowered);
    }
    return units;
  }

  void lower_all(std::vector<size_t> wanted) {
    // More of a file that failed would only fail again.
    std::erase_if(wanted, [&](size_t file) { return !parses_[files_[file].index].failure.empty(); });
    parallel_for(wanted.size(), schedule_.jobs, [&](size_t next) {
      const auto tell = [&] { schedule_.progress("parsing C++ and CUDA", next, wanted.size()); };
      tell();
      parses_.at(files_[wanted[next]].index) = lower(wanted[next], tell);
    });
    for (const size_t file : wanted) file_of_[parses_[files_[file].index].lowered.get()] = file;
  }

  // Their folders come after the system's, so that a project's own `math.h` hides nothing. Returns a digest
  // of their texts.
  Digest add_own_headers(size_t main_file, cpp::Request& request) const {
    Digest texts = 0;
    for (const size_t header : includes_.reached_from(main_file)) {
      const std::string& path = scans_[header].path->native();
      // A build that is known has said which of them are on.
      for (const std::string_view name :
           files_[main_file].is_in_database ? Words() : scans_[header].scan->cuda_switches) {
        const std::string flag = "-D" + std::string(name);
        if (std::ranges::count(request.flags, flag) == 0) request.flags.insert(request.flags.begin(), flag);
      }
      if (path == request.path) continue;
      texts = digest_of(texts, cache_.record(files_[header].index).content);
      if (cache_.buffers().contains(path))
        request.unsaved.push_back({path, cache_.unit(files_[header].index)->source.text()});
    }
    for (const std::string& folder : includes_.folders_for(main_file))
      request.flags.push_back("-idirafter" + folder);
    return texts;
  }

  NativeParse lower(size_t file, const std::function<void()>& tell_progress) {
    const std::optional<size_t> includer = includes_.includer_of_fragment(file);
    cpp::Request request{.path = scans_[file].path->string(),
                         .text = cache_.unit(files_[file].index)->source.text(),
                         .includer = includer ? scans_[*includer].path->string() : "",
                         .skipped = demand_.unwanted_in(file),
                         .flags = files_[includer.value_or(file)].flags,
                         .root = project_.root.string(),
                         .uses_real_headers = project_.settings.native.uses_real_headers};
    const Digest headers = add_own_headers(includer.value_or(file), request);
    // The next edit may be the cure for an open file that Clang is stuck on. Any other file is seen through.
    const bool is_open = cache_.buffers().contains(request.path);
    return cache_.lower_native(files_[file].index, request, headers, is_open ? tell_progress : [] {});
  }

  const std::vector<NativeFile>& files_;
  const ProjectFiles& project_;
  ProjectCache& cache_;
  const Models& models_;
  const ScheduleOptions& schedule_;
  std::vector<ScannedFile> scans_;
  Includes includes_;
  NativeDemand demand_;
  std::map<size_t, NativeParse> parses_;
  std::unordered_map<const Unit*, size_t> file_of_;
};

}  // namespace

void load_native_code(const std::vector<NativeFile>& files, const ProjectFiles& project, ProjectCache& cache,
                      const Models& models, const ScheduleOptions& schedule,
                      const std::function<void(const LoadedCode&)>& use) {
  Loader(files, project, cache, models, schedule).load(use);
}

}  // namespace torchleak
