#pragma once

#include <set>

#include "epiloom/pipeline.hpp"

namespace epiloom {

/// Takes a pipeline through its rounds, one job for each. A stage can only be planned on files that
/// exist, so those that come `after` others belong to a later round. Most pipelines have one.
class Rounds {
 public:
  /// Hears of each job once its stages are planned, with their outputs by id, and may add to it.
  using Extension = std::function<void(Job&, const Pipeline&, const std::map<std::string, Ports>&)>;

  /// Plans up to the first round that has work to do, and writes nothing.
  Rounds(Pipeline pipeline, const Registry& registry, Device device, JobOptions options,
         Extension extend);

  void run();

  const Pipeline& pipeline() const { return pipeline_; }
  const Stage& stage(const std::string& id) const { return *stages_.at(id); }
  /// The hash of each plugin in use, by its name.
  const Json& plugin_versions() const { return plugin_versions_; }
  const Forecast& forecast() const { return forecast_; }
  /// Of the stages planned so far, in the order of their first planning.
  JobStatus status() const;

 private:
  /// A stage that several rounds need says the same things in each.
  class Listener final : public Observer {
   public:
    explicit Listener(Observer* observer) : observer_(observer) {}
    void begin_round() { said_before_ = said_; }
    void note(const std::string& message) override;
    void warn(const std::string& message) override;
    void progress(const JobStatus& status) override;

   private:
    bool is_news(const std::string& message);

    Observer* observer_;
    std::set<std::string> said_;
    std::set<std::string> said_before_;
  };

  void create_stage(const Pipeline::Step& step, const Registry& registry);
  bool has_next() const;
  void plan_next();

  Pipeline pipeline_;
  Device device_;
  JobOptions options_;
  Extension extend_;
  Listener listener_;
  std::map<std::string, std::unique_ptr<Stage>> stages_;
  std::map<std::string, StageIdentity> identities_;
  Json plugin_versions_;
  int round_ = -1;
  JobStatus earlier_;
  std::optional<Job> job_;
  Forecast forecast_;
};

}  // namespace epiloom
